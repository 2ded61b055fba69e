#pragma once

#include <memory>
#include <string>

#include "postgres/client/address.h"

namespace artifact_bloom {

// A connection for administrative scripts, and the only user of libpqxx: its exceptions and the
// differences between its versions end here. Not thread-safe.
class Session {
 public:
  static StatusOr<std::unique_ptr<Session>> Open(const DatabaseAddress& address);
  ~Session();

  // Runs one or more statements, and returns the first value of the last one's result. Rolls back
  // on an error. After Cause::kLocked, trying again may help.
  StatusOr<std::string> Run(const std::string& script);

 private:
  struct State;
  explicit Session(std::unique_ptr<State> state);

  std::unique_ptr<State> state_;
};

}  // namespace artifact_bloom
