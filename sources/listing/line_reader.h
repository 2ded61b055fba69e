#pragma once

#include "platform/decoding.h"
#include "sources/listing/digest_extractor.h"

namespace artifact_bloom {

inline constexpr size_t kPreviewBytes = 256 << 10;

// The start of a listing, from which its format and its columns are recognised.
struct Preview {
  std::string text;
  bool is_whole = false;
  char terminator = '\n';
  std::vector<std::string> lines;
  Algorithm algorithm;
};

// Cuts text into lines at LF, CRLF or CR, or at NUL alone. The lines that a PGP clear signature
// adds come out empty. It keeps the receiver's line number current, and ends at the extractor's
// first error. Not thread-safe.
class LineReader {
 public:
  LineReader(ByteStream text, const Preview& preview, DigestExtractor& out)
      : text_(std::move(text)), preview_(preview), out_(out) {}

  const Preview& preview() const { return preview_; }

  bool Next();
  // Skips empty lines, and passes those that start with # to the extractor as comments.
  bool NextWithContent();
  // The line as it stands, and cleaned.
  std::string_view original() const { return original_; }
  std::string_view line() const { return line_; }

  // For a format whose lines may have any length: gives the next line with its end, or a part of
  // it. The result is empty at the end of the input.
  std::string_view NextPiece();

 private:
  enum class Armour : uint8_t { kOutside, kHeaders, kSigned, kSignature };

  bool Fill();
  std::string_view WithoutArmour(std::string_view line);

  ByteStream text_;
  const Preview& preview_;
  DigestExtractor& out_;
  std::string buffer_;
  std::string_view rest_;
  std::string_view original_;
  std::string_view line_;
  uint64_t lines_ended_ = 0;
  Armour armour_ = Armour::kOutside;
  bool is_at_end_ = false;
};

}  // namespace artifact_bloom
