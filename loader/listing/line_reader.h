#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "loader/collector.h"
#include "loader/listing/decoding.h"

namespace artifact_bloom {

inline constexpr size_t kMaxLineBytes = 1 << 20;

// Cuts text into lines at LF, CRLF or CR, or at NUL alone if its start holds one. A byte-order mark
// is dropped, and the lines that a clear signature adds are empty. It keeps the collector's line
// number current, and its errors name the source.
class LineReader {
 public:
  using Visitor = std::function<Status(std::string_view line)>;

  LineReader(ByteStream text, Collector& collector)
      : text_(std::move(text)), collector_(collector) {}

  // Reads the first 256 KiB, from which a form is recognised. Call it first.
  Status ReadSample();
  // Both are valid until the reading goes on. The lines are whole ones, empty ones too.
  std::string_view sample() const { return buffer_; }
  const std::vector<std::string_view>& sample_lines() const { return sample_lines_; }

  // Whether the sample is the whole input.
  bool is_short() const { return is_at_end_; }

  Status ForEachLine(const Visitor& visit);
  // For a form without lines: all the text, piece by piece, and then an empty piece.
  StatusOr<std::string_view> NextPiece();

 private:
  enum class Armour : uint8_t { kOutside, kHeaders, kSigned, kSignature };

  Status Fill();
  std::string_view WithoutArmour(std::string_view line, Armour& state) const;
  // Takes a whole line off the start of `rest`, if there is one.
  std::optional<std::string_view> CutLine(std::string_view& rest) const;

  ByteStream text_;
  Collector& collector_;
  std::string buffer_;
  std::vector<std::string_view> sample_lines_;
  bool is_at_end_ = false;
  bool ends_lines_with_nul_ = false;
  bool has_given_piece_ = false;
};

}  // namespace artifact_bloom
