#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "src/service/request_budget.h"
#include "src/util/time.h"

namespace artifact_bloom {

// One HTTP request and its reply. It is read on the listener's thread. Reply and Fail may come from
// any thread, and the exchange must not be touched afterwards.
class Exchange {
 public:
  using Parameters = std::vector<std::pair<std::string, std::string>>;

  // The path and the parameters are decoded.
  virtual std::string_view method() const = 0;
  virtual std::string_view path() const = 0;
  virtual Parameters parameters() const = 0;
  virtual std::optional<std::string_view> Header(const char* name) const = 0;

  // Once the body is whole. Also reserves the memory that parsing it as JSON takes.
  virtual StatusOr<std::string> TakeJson() = 0;
  // Once it is translated: gives that memory back, apart from what waiting takes.
  virtual void KeepMemoryFor(uint64_t digests) = 0;
  // Their stop is requested when the client leaves.
  virtual CallLimits limits() const = 0;

  virtual void Reply(unsigned status, std::string json) = 0;
  // With the status that docs/api.md gives for the error, unless `status` is set.
  void Fail(const Status& cause, std::optional<unsigned> status = std::nullopt);

 protected:
  ~Exchange() = default;
};

// Runs once the body is whole. Unless it fails, it has replied or has seen to it that one will.
using BodyHandler = std::function<Status(Exchange&)>;
// Runs before any of the body is received. Returns null if it has replied.
using HeadHandler = std::function<BodyHandler(Exchange&)>;

}  // namespace artifact_bloom
