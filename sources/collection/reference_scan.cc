#include "sources/collection/reference_scan.h"

#include <algorithm>

#include "sources/listing/completeness.h"

namespace artifact_bloom {
namespace {

// How gzip, bzip2, xz and zstd begin.
bool HasCompressedPart(std::string_view text) {
  for (const std::string_view start : {"1AY&SY", "\xfd\x37zXZ", "\x28\xb5\x2f\xfd"}) {
    if (text.contains(start)) return true;
  }
  constexpr std::string_view kGzip = "\x1f\x8b\x08";
  const size_t at = text.find(kGzip);
  // The flags that follow have their upper bits clear.
  return at != std::string_view::npos && at + kGzip.size() < text.size() &&
         static_cast<uint8_t>(text[at + kGzip.size()]) < 0x20;
}

class ReferenceScanner {
 public:
  ReferenceScanner(Algorithm algorithm, const std::function<Status(std::span<const Digest>)>& take)
      : algorithm_(algorithm), take_(take) {}

  Status Scan(std::string_view piece) {
    const size_t digits = algorithm_.digits();
    // The end of the piece before is kept, so that nothing is missed that lies across the two.
    const std::string text = Cat(tail_, piece);
    tail_ = text.substr(text.size() - std::min(text.size(), digits - 1));
    if (HasCompressedPart(text) && seen_.doubt.ok())
      seen_.doubt = DataLoss("a part of it is compressed, and another is not");
    has_schema_ = has_schema_ || text.contains("schemaVersion");
    has_manifests_ = has_manifests_ || text.contains("\"manifests\"");
    seen_.has_content = seen_.has_content || !Trim(piece).empty();
    ScanLines(piece);

    constexpr size_t kDigestsAtOnce = 8192;
    for (size_t end = 0, run = 0; end < text.size();) {
      run = absl::ascii_isxdigit(text[end++]) ? run + 1 : 0;
      if (run < digits) continue;
      const std::string_view hex = std::string_view(text).substr(end - digits, digits);
      found_.push_back(algorithm_.FromHex(hex).value_or(Digest{}));
      if (found_.size() == kDigestsAtOnce) AB_RETURN_IF_ERROR(take_(std::exchange(found_, {})));
    }
    return OkStatus();
  }

  StatusOr<ScannedText> Finish() {
    ScanLines("\n");
    if (!found_.empty()) AB_RETURN_IF_ERROR(take_(found_));
    seen_.is_index = has_schema_ && has_manifests_;
    return seen_;
  }

 private:
  // A saved listing may hold the error of the tool that made it, in place of further digests.
  void ScanLines(std::string_view piece) {
    constexpr size_t kLongestError = 1024;
    while (!piece.empty() && seen_.doubt.ok()) {
      const size_t end = piece.find('\n');
      line_ += piece.substr(0, std::min(end, kLongestError - line_.size()));
      if (end == std::string_view::npos) return;
      seen_.doubt = CheckIsNoError(Trim(line_));
      line_.clear();
      piece.remove_prefix(end + 1);
    }
  }

  const Algorithm algorithm_;
  const std::function<Status(std::span<const Digest>)>& take_;
  ScannedText seen_;
  std::string tail_;
  // The start of the line that the last piece ended in.
  std::string line_;
  std::vector<Digest> found_;
  bool has_schema_ = false;
  bool has_manifests_ = false;
};

}  // namespace

StatusOr<ScannedText> ScanForReferences(
    const ByteStream& text, Algorithm algorithm,
    const std::function<Status(std::span<const Digest>)>& take) {
  ReferenceScanner scanner(algorithm, take);
  for (bool is_first = true;; is_first = false) {
    AB_ASSIGN_OR_RETURN(const std::string piece, text());
    if (piece.empty()) return scanner.Finish();
    const bool has_mark = is_first && piece.starts_with(kByteOrderMark);
    AB_RETURN_IF_ERROR(
        scanner.Scan(std::string_view(piece).substr(has_mark ? kByteOrderMark.size() : 0)));
  }
}

}  // namespace artifact_bloom
