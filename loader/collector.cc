#include "loader/collector.h"

namespace artifact_bloom {

std::string Describe(const PassedOver& passed_over) {
  std::string text;
  for (const auto& [reason, count] : passed_over) {
    text += Cat(text.empty() ? "passed over " : ", ", count, " (", reason, ")");
  }
  return text;
}

Status Collector::Take(const StatusOr<Digest>& digest, std::string_view original) {
  if (digest.ok()) {
    ++found_;
    return sink_.on_entry({*digest, original, terminator_});
  }
  if (!options_.skip_invalid) {
    return Refuse(InvalidArgument(digest.status(), "; --skip-invalid passes over such entries"));
  }
  sink_.on_skipped(Refuse(digest.status()));
  return OkStatus();
}

Status Collector::Refuse(const Status& cause) const {
  return WithContext(cause, name_, line_ == 0 ? "" : Cat(", line ", line_));
}

}  // namespace artifact_bloom
