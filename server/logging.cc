#include "server/logging.h"

#include <google/protobuf/stubs/logging.h>
#include <grpc/support/log.h>
#include <spdlog/sinks/stdout_sinks.h>
#include <spdlog/spdlog.h>

#include <nlohmann/json.hpp>

#include "src/util/log.h"

namespace artifact_bloom {
namespace {

struct LogSetup {
  spdlog::logger logger{"artifact-bloom", std::make_shared<spdlog::sinks::stderr_sink_mt>()};
  bool as_json = false;
};

// Never destroyed, since gRPC's threads may log during exit.
LogSetup& Setup() {
  static auto* const kSetup = new LogSetup;
  return *kSetup;
}

void WriteLog(LogLevel level, std::string_view message) {
  constexpr std::array kLevels = {spdlog::level::debug, spdlog::level::info, spdlog::level::warn,
                                  spdlog::level::err};
  const std::string text =
      Setup().as_json ? nlohmann::json(ToValidUtf8(message)).dump() : Printable(message);
  Setup().logger.log(kLevels.at(std::to_underlying(level)), spdlog::string_view_t(text));
}

}  // namespace

void StartLogging(bool as_json, const std::string& level) {
  Setup().as_json = as_json;
  Setup().logger.set_level(spdlog::level::from_str(level));
  Setup().logger.set_pattern(as_json
                                 ? R"({"time":"%Y-%m-%dT%H:%M:%S.%eZ","level":"%l","message":%v})"
                                 : "%Y-%m-%dT%H:%M:%S.%eZ %l %v",
                             spdlog::pattern_time_type::utc);
  SetLogSink(WriteLog);
  // What these two report is mostly a client's fault, and the client gets an error too.
  gpr_set_log_function(
      [](gpr_log_func_args* entry) { WriteLog(LogLevel::kDebug, Cat("gRPC: ", entry->message)); });
  google::protobuf::SetLogHandler(
      [](google::protobuf::LogLevel, const char*, int, const std::string& message) {
        WriteLog(LogLevel::kDebug, "protobuf: " + message);
      });
}

}  // namespace artifact_bloom
