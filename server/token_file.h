#pragma once

#include <string>

#include "src/access/caller.h"

namespace artifact_bloom {

// Keeps a gatekeeper's tokens equal to a file. Not thread-safe.
class TokenFile {
 public:
  // An empty path lets everyone in.
  TokenFile(std::string path, Gatekeeper& gatekeeper)
      : path_(std::move(path)), gatekeeper_(gatekeeper) {}

  // Reads the file if it has changed. On an error, the last good content stays in force.
  Status Reload();

 private:
  const std::string path_;
  Gatekeeper& gatekeeper_;
  Digest loaded_hash_{};
};

}  // namespace artifact_bloom
