#include "src/util/log.h"

#include <atomic>

namespace artifact_bloom {
namespace {
std::atomic<LogSink> log_sink{nullptr};
}  // namespace

void SetLogSink(LogSink sink) { log_sink = sink; }

void LogMessage(LogLevel level, std::string_view message) {
  if (const LogSink sink = log_sink) sink(level, message);
}

}  // namespace artifact_bloom
