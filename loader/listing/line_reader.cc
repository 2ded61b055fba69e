#include "loader/listing/line_reader.h"

#include <algorithm>

#include "loader/listing/spelling.h"

namespace artifact_bloom {

Status LineReader::Fill() {
  const size_t before = buffer_.size();
  buffer_.resize(before + (64 << 10));
  const StatusOr<size_t> size = text_(std::span(buffer_).subspan(before));
  buffer_.resize(before + size.value_or(0));
  is_at_end_ = size.value_or(0) == 0;
  if (!size.ok()) collector_.set_line(0);
  return collector_.Refuse(size.status());
}

Status LineReader::ReadSample() {
  while (!is_at_end_ && buffer_.size() < (256 << 10)) AB_RETURN_IF_ERROR(Fill());
  if (buffer_.starts_with(kByteOrderMark)) buffer_.erase(0, kByteOrderMark.size());
  // A NUL after a line end is padding or damage, and no separator.
  const size_t nul = buffer_.find('\0');
  ends_lines_with_nul_ = nul != std::string::npos && nul > 0 && buffer_[nul - 1] != '\n' &&
                         (!is_at_end_ || buffer_.ends_with('\0') || !buffer_.contains('\n'));
  if (ends_lines_with_nul_) collector_.set_terminator('\0');
  std::string_view rest = buffer_;
  Armour armour = Armour::kOutside;
  while (const auto line = CutLine(rest)) sample_lines_.push_back(WithoutArmour(*line, armour));
  return OkStatus();
}

std::optional<std::string_view> LineReader::CutLine(std::string_view& rest) const {
  std::string_view line = rest.substr(0, rest.find(ends_lines_with_nul_ ? '\0' : '\n'));
  if (!ends_lines_with_nul_) line = line.substr(0, line.find('\r'));
  const std::string_view end = rest.substr(line.size());
  // The LF of a CRLF may still be to come.
  if (rest.empty() || (!is_at_end_ && (end.empty() || end == "\r"))) return std::nullopt;
  rest = end.substr(std::min<size_t>(end.starts_with("\r\n") ? 2 : 1, end.size()));
  return line;
}

std::string_view LineReader::WithoutArmour(std::string_view line, Armour& state) const {
  if ((state == Armour::kOutside && !line.starts_with('-')) ||
      collector_.options().format == "keys") {
    return line;
  }
  for (const auto& [mark, next] :
       {std::pair("-----begin pgp signed message-----", Armour::kHeaders),
        {"-----begin pgp signature-----", Armour::kSignature},
        {"-----end pgp signature-----", Armour::kOutside}}) {
    if (!StartsWithIgnoringCase(line, mark) || CountDigestLike(line) > 0) continue;
    state = next;
    return "";
  }
  if (state == Armour::kSignature) return "";
  if (state == Armour::kHeaders && (line.empty() || StartsWithIgnoringCase(line, "hash: ")))
    return "";
  if (state == Armour::kHeaders) state = Armour::kSigned;
  return state == Armour::kSigned && line.starts_with("- ") ? line.substr(2) : line;
}

Status LineReader::ForEachLine(const Visitor& visit) {
  const auto too_long = [&] {
    return collector_.Refuse(
        InvalidArgument("the line is longer than ", HumanBytes(kMaxLineBytes)));
  };
  Armour armour = Armour::kOutside;
  for (uint64_t number = 0;;) {
    std::string_view rest = buffer_;
    while (const auto line = CutLine(rest)) {
      collector_.set_line(++number);
      if (line->size() > kMaxLineBytes) return too_long();
      const std::string_view text = WithoutArmour(*line, armour);
      if (text.empty()) collector_.PassOver("signature", CountDigestLike(*line));
      AB_RETURN_IF_ERROR(visit(text));
    }
    if (is_at_end_ && armour != Armour::kOutside) {
      return collector_.Refuse(DataLoss("the signed text ends before its signature does"));
    }
    if (is_at_end_) return OkStatus();
    collector_.set_line(number + 1);
    if (rest.size() > kMaxLineBytes + 1) return too_long();
    buffer_.erase(0, buffer_.size() - rest.size());
    AB_RETURN_IF_ERROR(Fill());
  }
}

StatusOr<std::string_view> LineReader::NextPiece() {
  if (std::exchange(has_given_piece_, true)) {
    buffer_.clear();
    if (!is_at_end_) AB_RETURN_IF_ERROR(Fill());
  }
  return buffer_;
}

}  // namespace artifact_bloom
