#include "sources/listing/line_reader.h"

#include "sources/listing/spelling.h"

namespace artifact_bloom {

bool LineReader::Fill() {
  const StatusOr<std::string> piece = is_at_end_ ? "" : text_();
  if (!piece.ok()) out_.receiver().set_line(0);
  out_.Refuse(piece.status());
  is_at_end_ = !piece.ok() || piece->empty();
  if (is_at_end_) return false;
  const bool has_mark = buffer_.empty() && piece->starts_with(kByteOrderMark);
  buffer_ = Cat(rest_, *piece);
  rest_ = std::string_view(buffer_).substr(has_mark ? kByteOrderMark.size() : 0);
  return true;
}

std::string_view LineReader::WithoutArmour(std::string_view line) {
  const bool may_be_armour = armour_ != Armour::kOutside || line.starts_with('-');
  if (!may_be_armour || out_.receiver().options().format == "keys") return line;
  if (Has<R"(^-----begin pgp signed message-----\s*$)">(line)) {
    armour_ = Armour::kHeaders;
  } else if (Has<R"(^-----(begin|end) pgp signature-----\s*$)">(line)) {
    armour_ = Has<"begin">(line) ? Armour::kSignature : Armour::kOutside;
  } else if (armour_ == Armour::kOutside) {
    return line;
  } else if (armour_ == Armour::kSigned ||
             (armour_ == Armour::kHeaders && !Has<"^(hash: |$)">(line))) {
    armour_ = Armour::kSigned;
    return line.substr(line.starts_with("- ") ? 2 : 0);
  }
  out_.receiver().PassOver("signature", CountDigestLike(line));
  return "";
}

bool LineReader::Next() {
  std::string_view line;
  // One byte past its end is needed, since the LF of a CRLF may still be to come.
  do {
    line = rest_.substr(0, rest_.find(preview_.terminator));
    if (preview_.terminator == '\n') line = line.substr(0, line.find('\r'));
  } while (line.size() + 1 >= rest_.size() && line.size() <= kMaxLineBytes && Fill());
  if (!rest_.empty()) out_.receiver().set_line(++lines_ended_);
  if (line.size() > kMaxLineBytes) {
    out_.Refuse(InvalidArgument("the line is longer than ", HumanBytes(kMaxLineBytes)));
  } else if (rest_.empty() && armour_ != Armour::kOutside) {
    out_.Refuse(DataLoss("the signed text ends before its signature does"));
  }
  if (rest_.empty() || !out_.status().ok()) return false;
  rest_.remove_prefix(line.size());
  rest_.remove_prefix(std::min<size_t>(rest_.starts_with("\r\n") ? 2 : 1, rest_.size()));
  original_ = WithoutArmour(line);
  line_ = Clean(original_);
  return true;
}

bool LineReader::NextWithContent() {
  while (Next()) {
    if (!line_.empty() && !line_.starts_with('#')) return true;
    if (!line_.empty()) out_.PassOver(CellRole::kComment, line_);
  }
  return false;
}

std::string_view LineReader::NextPiece() {
  if (rest_.empty() && !Fill()) return "";
  const std::string_view piece = rest_.substr(0, std::min(rest_.find('\n'), rest_.size()) + 1);
  rest_.remove_prefix(piece.size());
  out_.receiver().set_line(lines_ended_ + 1);
  lines_ended_ += piece.ends_with('\n') ? 1 : 0;
  return piece;
}

}  // namespace artifact_bloom
