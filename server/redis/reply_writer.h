#pragma once

#include <string>
#include <string_view>

#include "src/util/status.h"

namespace artifact_bloom {

// Gathers replies in the Redis protocol, in its version 2 (RESP2) or 3 (RESP3).
class ReplyWriter {
 public:
  int version() const { return version_; }
  void set_version(int version) { version_ = version; }
  // What has not been sent yet. The sender takes bytes off it.
  std::string& bytes() { return bytes_; }

  // `text` has no line break.
  void Simple(std::string_view text) { bytes_.append("+").append(text).append("\r\n"); }
  void Text(std::string_view text);
  void Number(uint64_t number) { Line(':', number); }
  // Redis's own commands give 1 or 0 in both versions, and RedisBloom's a Boolean in RESP3.
  void Flags(std::span<const uint8_t> flags, bool are_boolean);
  void Null() { bytes_ += version_ == 2 ? "$-1\r\n" : "_\r\n"; }
  // The elements follow. A map has two for each of its `size` entries.
  void BeginArray(size_t size) { Line('*', size); }
  void BeginMap(size_t size) { version_ == 2 ? BeginArray(2 * size) : Line('%', size); }

  // `kind` is a word in capitals, by which clients tell errors apart.
  void Error(std::string_view kind, std::string_view message);
  // Of the kind that docs/redis.md gives for its code.
  void Error(const Status& cause);

 private:
  void Line(char marker, uint64_t number);

  std::string bytes_;
  int version_ = 2;
};

}  // namespace artifact_bloom
