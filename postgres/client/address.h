#pragma once

#include <cstdint>
#include <map>
#include <string>

#include "src/util/time.h"

namespace artifact_bloom {

enum class ServerRole : uint8_t { kPrimary, kReplica };

// A libpq URL or key=value string. It may hold a password, so no error quotes it.
class DatabaseAddress {
 public:
  static StatusOr<DatabaseAddress> Parse(const std::string& url);

  // For libpq alone: adds timeouts and keepalives, and picks the primary among several hosts.
  std::string ConnectionString(ServerRole role, Duration connect_timeout) const;

 private:
  std::map<std::string, std::string> settings_;
};

}  // namespace artifact_bloom
