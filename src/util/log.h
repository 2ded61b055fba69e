#pragma once

#include <cstdint>
#include <string_view>

#include "src/util/text.h"

namespace artifact_bloom {

enum class LogLevel : uint8_t { kDebug, kInfo, kWarning, kError };

// The function that writes the log. It must be thread-safe. Until one is set, messages are dropped.
using LogSink = void (*)(LogLevel level, std::string_view message);
void SetLogSink(LogSink sink);
void LogMessage(LogLevel level, std::string_view message);

template <typename... Pieces>
void LogInfo(const Pieces&... pieces) {
  LogMessage(LogLevel::kInfo, Cat(pieces...));
}
template <typename... Pieces>
void LogWarning(const Pieces&... pieces) {
  LogMessage(LogLevel::kWarning, Cat(pieces...));
}

}  // namespace artifact_bloom
