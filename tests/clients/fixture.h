#pragma once

#include "tests/system/http_fixture.h"

namespace artifact_bloom {

// The packages as a user has them. `scripts/test-clients` installs them, and sets the variable.
class WithPackages : public System {
 public:
  static std::filesystem::path UsersFolder() {
    const char* path = secure_getenv("ARTIFACT_BLOOM_CLIENTS");
    if (path == nullptr) throw std::runtime_error("run this through scripts/test-clients");
    return path;
  }

  const std::filesystem::path user = UsersFolder();
  const std::string python = user / "venv/bin/python";
};

}  // namespace artifact_bloom
