#include "server/redis/command_reader.h"

#include <algorithm>
#include <utility>

namespace artifact_bloom {
namespace {

enum class Scan : uint8_t { kWhole, kUnfinished, kMalformed };

// Reads a line such as "$32\r\n" at `place`, and moves `place` past it if it is whole.
Scan ScanLength(std::string_view input, char marker, size_t& place, size_t& length) {
  constexpr size_t kMostDigits = 12;
  if (place == input.size()) return Scan::kUnfinished;
  if (input[place] != marker) return Scan::kMalformed;
  size_t end = place + 1;
  for (length = 0; end < input.size() && input[end] >= '0' && input[end] <= '9'; ++end) {
    if (end - place > kMostDigits) return Scan::kMalformed;
    length = (10 * length) + (input[end] - '0');
  }
  if (input.size() - end < 2) return Scan::kUnfinished;
  if (end == place + 1 || input[end] != '\r' || input[end + 1] != '\n') return Scan::kMalformed;
  place = end + 2;
  return Scan::kWhole;
}

Status TooLong(const CommandReader::Limits& limits) {
  return InvalidArgument("the command has more than ", HumanBytes(limits.bytes));
}

Status TooManyWords(const CommandReader::Limits& limits) {
  return InvalidArgument("the command has more than ", limits.words, " words");
}

}  // namespace

StatusOr<size_t> CommandReader::Read(std::string_view input, const Limits& limits) {
  words_.clear();
  if (input.empty()) return 0;
  if (input.front() != '*') return ReadLine(input, limits);
  const bool is_resumed = checked_bytes_ > 0;
  StatusOr<size_t> size = ReadArray(input, limits);
  if (!is_resumed || size.value_or(0) == 0) return size;
  // The earlier words were seen in a buffer that may have moved since.
  words_.clear();
  return ReadArray(input, limits);
}

void CommandReader::Shrink() {
  constexpr size_t kUsualWords = 256;
  if (words_.capacity() > kUsualWords) std::vector<std::string_view>().swap(words_);
}

StatusOr<size_t> CommandReader::ReadArray(std::string_view input, const Limits& limits) {
  if (checked_bytes_ == 0) {
    // Redis takes an array with a negative length for an empty one.
    const bool is_negative = input.starts_with("*-");
    size_t place = is_negative ? 1 : 0;
    const Scan header = ScanLength(input, input[place], place, words_left_);
    if (header == Scan::kMalformed) return InvalidArgument("an array has no valid length");
    if (header == Scan::kUnfinished) return 0;
    if (is_negative) return place;
    if (words_left_ > limits.words) return TooManyWords(limits);
    checked_bytes_ = place;
  }
  for (; words_left_ > 0; --words_left_) {
    size_t start = checked_bytes_;
    size_t length = 0;
    const Scan header = ScanLength(input, '$', start, length);
    if (header == Scan::kMalformed) return InvalidArgument("a word has no valid length");
    if (header == Scan::kUnfinished) return 0;
    const size_t end = start + length + 2;
    if (end > limits.bytes) return TooLong(limits);
    if (end > input.size()) return 0;
    if (input[end - 2] != '\r' || input[end - 1] != '\n')
      return InvalidArgument("a word is longer than its length says");
    words_.emplace_back(&input[start], length);
    checked_bytes_ = end;
  }
  return std::exchange(checked_bytes_, 0);
}

// A web page can make a browser send an HTTP request, or a TLS handshake, to any port. Its later
// lines are the page's own to choose, so the first line that is not plainly a command ends the
// connection.
StatusOr<size_t> CommandReader::ReadLine(std::string_view input, const Limits& limits) {
  constexpr size_t kLongestLine = 64 << 10;
  const size_t end = std::min(input.find('\n', checked_bytes_), input.size());
  const auto is_text = [](char c) { return !absl::ascii_iscntrl(c) || c == '\r' || c == '\t'; };
  if (!std::ranges::all_of(input.substr(checked_bytes_, end - checked_bytes_), is_text))
    return InvalidArgument("this is not the Redis protocol; check the client's TLS settings");
  if (end >= std::min(kLongestLine, limits.bytes)) return InvalidArgument("the line is too long");
  checked_bytes_ = end == input.size() ? end : 0;
  if (end == input.size()) return 0;

  for (std::string_view rest = Trim(input.substr(0, end)); !rest.empty();) {
    words_.push_back(rest.substr(0, rest.find_first_of(" \t")));
    rest = Trim(rest.substr(words_.back().size()));
  }
  if (words_.size() > limits.words) return TooManyWords(limits);
  if (!words_.empty() && words_.back().starts_with("HTTP/"))
    return InvalidArgument("this port speaks the Redis protocol, and HTTP needs --http-listen");
  if (input.substr(0, end).find_first_of("\"'") != std::string_view::npos)
    return InvalidArgument("quotes are not read in a plain line; use redis-cli");
  return end + 1;
}

}  // namespace artifact_bloom
