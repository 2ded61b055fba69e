#include "server/calls/call.h"

namespace artifact_bloom {

StatusOr<Duration> TtlOf(double seconds, Duration usual) {
  constexpr double kShortest = 0.001;
  constexpr double kLongest = 366 * 24 * 3600;
  if (seconds == 0) return usual;
  if (seconds >= kShortest && seconds <= kLongest)
    return std::chrono::duration_cast<Duration>(std::chrono::duration<double>(seconds));
  return InvalidArgument("the ttl must be from a millisecond to a year");
}

StatusOr<std::string> HolderOf(const std::string& text) {
  constexpr size_t kLongestHolder = 200;
  if (text.size() <= kLongestHolder) return Printable(text);
  return InvalidArgument("the holder has more than ", kLongestHolder, " bytes");
}

const std::vector<MessageCall>& MessageCalls() {
  static const std::vector<MessageCall> kCalls = [] {
    std::vector<MessageCall> calls = LeaseCalls();
    std::ranges::move(CollectionCalls(), std::back_inserter(calls));
    return calls;
  }();
  return kCalls;
}

}  // namespace artifact_bloom
