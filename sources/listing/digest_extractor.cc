#include "sources/listing/digest_extractor.h"

#include "sources/listing/spelling.h"

namespace artifact_bloom {
namespace {

constexpr size_t kMostSubjects = 100'000;

std::string_view ReasonFor(CellRole role) {
  if (role == CellRole::kOtherAlgorithm) return kAnotherAlgorithm;
  if (role == CellRole::kFileName) return "file name";
  return role == CellRole::kComment ? "comment" : kNotChosen;
}

// S3's ChecksumType says whether a checksum is of the whole object, or of its parts' checksums.
bool NamesNoAlgorithm(std::string_view text) {
  return text.empty() || IsNullMarker(text) || IsIgnoringCase(text, "full_object");
}

}  // namespace

const Cell* FindAlgorithm(const Record& record, Algorithm wanted) {
  const Cell* stated = nullptr;
  for (const Cell& cell : record.cells) {
    if (cell.role == CellRole::kAlgorithm && !NamesNoAlgorithm(cell.text)) {
      if (!IsAlgorithm(cell.text, wanted)) return &cell;
      stated = &cell;
    }
    // This holds under any label except a name, since a package may be called blake3.
    if (cell.role == CellRole::kBeside && IsOtherAlgorithm(cell.text, wanted) &&
        !LabelsName(cell.label)) {
      return &cell;
    }
  }
  return stated;
}

// An error if the record shows that its path holds no blob, as when the file is empty or deleted.
Status DigestExtractor::CheckFileIsBlob(const Record& record) {
  const StatusOr<bool> is_deleted = versions_.IsOfDeletedObject(record);
  Refuse(is_deleted.status());
  if (is_deleted.value_or(false)) return InvalidArgument("the object is deleted");
  Status flaw;
  for (const auto& [role, text, label, line] : record.cells) {
    const bool is_true = IsIgnoringCase(text, "true");
    if (text == "0" && Has<"^size$">(label)) flaw = EmptyFile();
    if (is_true && Has<"^isdir$">(label)) return InvalidArgument("it is a folder");
    if (is_true ? Has<"^is_?delete_?marker$">(label)
                : IsIgnoringCase(text, "false") && Has<"^is_?latest$">(label)) {
      return InvalidArgument("it is a delete marker, or an old version of the object");
    }
  }
  return flaw;
}

void DigestExtractor::Settle(const Record& record) {
  const uint64_t line = out_.line();
  const Cell* algorithm = FindAlgorithm(record, out_.algorithm());
  const bool has_path = std::ranges::count(record.cells, CellRole::kStorePath, &Cell::role) > 0;
  const Status flaw = has_path ? CheckFileIsBlob(record) : OkStatus();
  // Digests first, since the other cells may repeat them.
  for (const bool is_for_digests : {true, false}) {
    for (const Cell& cell : record.cells) {
      if ((cell.role == CellRole::kDigest) != is_for_digests || !status_.ok()) continue;
      out_.set_line(cell.line == 0 ? line : cell.line);
      status_.Update(is_for_digests ? SettleDigest(record, cell, algorithm)
                                    : SettleOther(record, cell, flaw));
    }
  }
  out_.set_line(line);
  if (unmatched_.size() > kMostSubjects) RejectTheUnmatched();
}

void DigestExtractor::SettleRow(const Record& record) {
  if (std::ranges::any_of(record.cells, IsForContent, &Cell::role)) return Settle(record);
  if (!record.cells.empty()) RejectWithoutColumn();
}

void DigestExtractor::PassOver(CellRole role, std::string_view text) {
  out_.PassOver(ReasonFor(role), CountDigestLike(text));
}

void DigestExtractor::Reject(const Status& cause, uint64_t line) {
  const uint64_t current = out_.line();
  out_.set_line(line == 0 ? current : line);
  Take(cause, "");
  out_.set_line(current);
}

void DigestExtractor::RejectWithoutColumn(uint64_t line) {
  if (const Column* column = columns_.chosen()) Reject(LacksField(column->name), line);
}

Status DigestExtractor::SettleDigest(const Record& record, const Cell& cell,
                                     const Cell* algorithm) {
  constexpr size_t kLongestAlone = 80;
  if (IsNullMarker(cell.text)) return OkStatus();
  // A label such as "sha256" outweighs a mere word in another column.
  const bool is_stated = algorithm != nullptr && (algorithm->role == CellRole::kAlgorithm ||
                                                  !NamesAlgorithm(cell.label, out_.algorithm()));
  const bool is_other = is_stated && !IsAlgorithm(algorithm->text, out_.algorithm());
  const StatusOr<Digest> digest =
      is_other ? WrongAlgorithm(algorithm->text, out_.algorithm())
               : ReadDigest(cell.text, out_.algorithm(), is_stated ? algorithm->text : cell.label);
  if (digest.ok()) recent_[out_.found() % recent_.size()] = *digest;
  // A URL or a path may hold more than the one that it names.
  if (digest.ok() && cell.text.size() > kLongestAlone) {
    out_.PassOver(kFolderName, std::max<size_t>(CountDigestLike(cell.text), 1) - 1);
  }
  const size_t subject = record.subject.empty() ? 0 : absl::HashOf(record.subject);
  if (subject != 0 && digest.ok()) {
    matched_.resize(std::min(matched_.size() + 1, kMostSubjects));
    matched_.back() = subject;
    if (!unmatched_.empty()) out_.PassOver(kAnotherAlgorithm, unmatched_.erase(subject));
  } else if (subject != 0 && (is_other || SpellsOtherAlgorithm(cell.text, out_.algorithm()))) {
    const bool is_matched = !matched_.empty() && matched_.back() == subject;
    if (!is_matched) unmatched_.insert({subject, {out_.line(), digest.status()}});
    out_.PassOver(kAnotherAlgorithm, is_matched ? 1 : 0);
    return OkStatus();
  }
  return out_.Take(digest, record.original.empty() ? cell.text : record.original);
}

Status DigestExtractor::SettleOther(const Record& record, const Cell& cell, const Status& flaw) {
  const size_t tokens = CountDigestLike(cell.text);
  const bool is_path = cell.role == CellRole::kStorePath;
  const bool has_layouts = !out_.options().layouts.empty();
  if (is_path && (has_layouts || cell.text.find_first_of("/\\%") != std::string_view::npos)) {
    return store_.Read(cell.text, flaw, record.original.empty() ? cell.text : record.original,
                       tokens);
  }
  if (tokens == 0) return OkStatus();
  if (is_path) {
    return out_.Take(
        InvalidArgument(Quoted(cell.text), " is not a store's path, as the others are"), "");
  }
  const bool may_compete = cell.role == CellRole::kBeside && !columns_.is_certain() && !has_layouts;
  const std::optional<Digest> digest =
      may_compete ? FindDigest(cell.text, out_.algorithm()) : std::nullopt;
  if (digest && std::ranges::find(recent_, *digest) == recent_.end()) {
    return out_.Refuse(InvalidArgument(
        cell.label.empty() ? "another place" : Quoted(cell.label),
        " holds a digest too; put one on each line, or choose a place with --column"));
  }
  out_.PassOver(ReasonFor(cell.role), tokens);
  return OkStatus();
}

void DigestExtractor::RejectTheUnmatched() {
  for (const size_t subject : matched_) out_.PassOver(kAnotherAlgorithm, unmatched_.erase(subject));
  std::multimap<uint64_t, Status> by_line;
  for (const auto& [subject, entry] : std::exchange(unmatched_, {})) by_line.insert(entry);
  for (const auto& [line, cause] : by_line) Reject(cause, line);
}

void DigestExtractor::Finish() {
  RejectTheUnmatched();
  out_.set_line(0);
  Refuse(versions_.Finish());
  if (status_.ok()) status_ = store_.Finish();
}

}  // namespace artifact_bloom
