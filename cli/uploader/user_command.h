#pragma once

#include <string>

#include "src/util/status.h"

namespace artifact_bloom {

// What a pipe holds, and so the most input that RunToItsEnd takes.
inline constexpr size_t kMostCommandInput = 64 << 10;

// Runs one of the commands of `upload`, whose output goes to standard error. It succeeds only if
// the command has done all of its work: it has read its whole input, every part of it has
// succeeded, and it has left nothing running.
Status RunToItsEnd(const std::string& command, std::string_view input);

}  // namespace artifact_bloom
