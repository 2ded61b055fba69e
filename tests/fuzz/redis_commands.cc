#include "server/redis/command_reader.h"
#include "server/redis/redis_key.h"
#include "tests/fuzz/require.h"

namespace artifact_bloom {
namespace {

struct Outcome {
  std::vector<std::vector<std::string>> commands;
  bool has_failed = false;
};

// Each piece goes into a new buffer, so that a word which points into an old one is noticed.
Outcome ReadInPieces(std::string_view text, size_t piece_size) {
  constexpr CommandReader::Limits kLimits{300, 20};
  CommandReader reader;
  Outcome outcome;
  for (size_t start = 0, end = 0; !outcome.has_failed;) {
    const std::vector<char> buffer(text.begin() + start, text.begin() + end);
    const StatusOr<size_t> size = reader.Read({buffer.data(), buffer.size()}, kLimits);
    RequireReadable(size.status());
    outcome.has_failed = !size.ok();
    if (size.value_or(0) > 0) {
      Require(*size <= kLimits.bytes && reader.words().size() <= kLimits.words);
      outcome.commands.emplace_back(reader.words().begin(), reader.words().end());
      start += *size;
    } else if (end == text.size()) {
      break;
    } else {
      end = std::min(text.size(), end + piece_size);
    }
  }
  return outcome;
}

}  // namespace

// However a stream is cut, it gives the same commands.
extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  const std::string_view text = AsText({data, size});
  const Outcome whole = ReadInPieces(text, size);
  for (const size_t piece_size : {1, 7}) {
    const Outcome cut = ReadInPieces(text, piece_size);
    Require(cut.commands == whole.commands && cut.has_failed == whole.has_failed);
  }
  RequireReadable(RedisKey::Parse(text).status());
  return 0;
}

}  // namespace artifact_bloom
