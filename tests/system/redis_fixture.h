#pragma once

#include "tests/harness/redis.h"
#include "tests/system/fixture.h"

namespace artifact_bloom {

class WithRedisPort : public System {
 public:
  Server& ServeRedis(const Strings& options = {}) {
    return Serve(options + Strings{"--redis-listen", LoopbackAddress(port)});
  }
  // Sample("a", i), as text.
  static std::string Item(uint64_t i) { return Sample("a", i).Hex(); }

  const int port = FreePort();
};

}  // namespace artifact_bloom
