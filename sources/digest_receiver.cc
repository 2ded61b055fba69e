#include "sources/digest_receiver.h"

namespace artifact_bloom {

std::string Describe(const PassedOver& passed_over) {
  std::string text;
  for (const auto& [reason, count] : passed_over) {
    text += Cat(text.empty() ? "passed over " : ", ", count, " (", reason, ")");
  }
  return text;
}

Status DigestReceiver::Take(const StatusOr<Digest>& digest, std::string_view original) {
  if (digest.ok()) {
    ++found_;
    Status taken = sink_.on_entry({*digest, original, terminator_});
    has_sink_failed_ = !taken.ok();
    return taken;
  }
  if (!options_.skip_invalid) {
    return Refuse(InvalidArgument(digest.status(), "; --skip-invalid passes over such entries"));
  }
  sink_.on_skipped(Refuse(digest.status()));
  return OkStatus();
}

Status DigestReceiver::Refuse(const Status& cause) const {
  return WithContext(cause, name_, line_ == 0 ? "" : Cat(", line ", line_));
}

}  // namespace artifact_bloom
