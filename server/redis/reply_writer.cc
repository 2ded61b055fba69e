#include "server/redis/reply_writer.h"

#include <array>
#include <charconv>
#include <cstring>

namespace artifact_bloom {
namespace {

std::string_view KindOf(const Status& cause) {
  using enum absl::StatusCode;
  switch (cause.code()) {
    case kUnauthenticated:
      return "NOAUTH";
    case kPermissionDenied:
      return "NOPERM";
    case kUnavailable:
    case kResourceExhausted:
      // Some clients send a command again after TRYAGAIN, which could undo a write in between.
      return HasCause(cause, Cause::kTooLarge) || HasCause(cause, Cause::kMayHaveCommitted)
                 ? "ERR"
                 : "TRYAGAIN";
    default:
      return "ERR";
  }
}

}  // namespace

void ReplyWriter::Text(std::string_view text) {
  Line('$', text.size());
  bytes_.append(text).append("\r\n");
}

void ReplyWriter::Flags(std::span<const uint8_t> flags, bool are_boolean) {
  constexpr size_t kSize = 4;
  const char* no_and_yes = are_boolean && version_ == 3 ? "#f\r\n#t\r\n" : ":0\r\n:1\r\n";
  const size_t start = bytes_.size();
  bytes_.resize(start + (kSize * flags.size()));
  char* next = &bytes_[start];
  for (const uint8_t flag : flags) {
    std::memcpy(next, no_and_yes + (kSize * flag), kSize);
    next += kSize;
  }
}

// A line break in a message would pass for a further reply, so it is escaped.
void ReplyWriter::Error(std::string_view kind, std::string_view message) {
  bytes_ += Cat("-", kind, " ", Printable(message), "\r\n");
}

void ReplyWriter::Error(const Status& cause) { Error(KindOf(cause), Cat(cause)); }

void ReplyWriter::Line(char marker, uint64_t number) {
  std::array<char, 24> line{marker};
  const char* end = std::to_chars(&line[1], &line.back(), number).ptr;
  bytes_.append(line.data(), end - line.data()).append("\r\n");
}

}  // namespace artifact_bloom
