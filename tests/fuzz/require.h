#pragma once

#include <cstdlib>

#include "src/util/status.h"

namespace artifact_bloom {

inline void Require(bool holds) {
  if (!holds) std::abort();
}

// An error is one line of valid UTF-8, whatever the input was.
inline void RequireReadable(const Status& status) {
  const std::string message = Cat(status);
  Require(IsValidUtf8(message) && message.find_first_of("\n\r\x1b") == std::string::npos);
}

}  // namespace artifact_bloom
