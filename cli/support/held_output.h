#pragma once

#include <string>

#include "platform/file.h"

namespace artifact_bloom {

// Holds output back until it is known to be whole, in a temporary file once it is large.
class HeldOutput {
 public:
  Status Append(std::string_view text);
  Status Print();

 private:
  std::string buffer_;
  File spill_;
};

}  // namespace artifact_bloom
