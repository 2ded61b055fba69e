#include "src/util/status.h"

#include "absl/strings/cord.h"

namespace artifact_bloom {
namespace {

constexpr const char* kCausePayload = "artifact_bloom/cause";

}  // namespace

Status Because(Cause cause, Status status) {
  // Not from a temporary: clang names that constructor otherwise than the GCC that built Abseil.
  const std::string payload = Cat(std::to_underlying(cause));
  status.SetPayload(kCausePayload, absl::Cord(payload));
  return status;
}

bool HasCause(const Status& status, Cause cause) {
  const auto payload = status.GetPayload(kCausePayload);
  return payload.has_value() && *payload == Cat(std::to_underlying(cause));
}

Status WithMessage(const Status& status, const std::string& message) {
  Status reworded(status.code(), message);
  if (auto cause = status.GetPayload(kCausePayload)) {
    reworded.SetPayload(kCausePayload, *std::move(cause));
  }
  return reworded;
}

}  // namespace artifact_bloom
