#include "loader/listing/record.h"

#include "absl/hash/hash.h"
#include "loader/listing/spelling.h"

namespace artifact_bloom {
namespace {

constexpr size_t kMostSubjects = 100'000;

std::string_view ReasonFor(Place place) {
  if (place == Place::kOtherAlgorithm) return kAnotherAlgorithm;
  if (place == Place::kFileName) return "file name";
  return place == Place::kComment ? "comment" : "column not chosen";
}

}  // namespace

Place PlaceByLabel(std::string_view label) {
  if (LabelsAlgorithm(label)) return Place::kAlgorithm;
  return NamesOtherAlgorithm(label) ? Place::kOtherAlgorithm : Place::kBeside;
}

const Cell* FindAlgorithm(const Record& record) {
  const Cell* stated = nullptr;
  for (const Cell& cell : record.cells) {
    if (cell.place == Place::kAlgorithm && !cell.text.empty() && !IsNullMarker(cell.text)) {
      if (!IsSha256(cell.text)) return &cell;
      stated = &cell;
    }
    // Under any label, but a package may be called blake3.
    if (cell.place == Place::kBeside && IsOtherAlgorithm(cell.text) && !LabelsName(cell.label)) {
      return &cell;
    }
  }
  return stated;
}

Status Ledger::Settle(const Record& record) {
  const uint64_t line = out_.line();
  const Cell* algorithm = FindAlgorithm(record);
  // Digests first, since the other cells may repeat them.
  for (const bool is_for_digests : {true, false}) {
    for (const Cell& cell : record.cells) {
      if ((cell.place == Place::kDigest) != is_for_digests) continue;
      out_.set_line(cell.line == 0 ? line : cell.line);
      AB_RETURN_IF_ERROR(is_for_digests ? SettleDigest(record, cell, algorithm)
                                        : SettleOther(record, cell));
    }
  }
  out_.set_line(line);
  return OkStatus();
}

Status Ledger::SettleDigest(const Record& record, const Cell& cell, const Cell* algorithm) {
  if (IsNullMarker(cell.text)) return OkStatus();
  const std::string_view original = record.original.empty() ? cell.text : record.original;
  // A label such as "sha256" outweighs a mere word in another column.
  const bool is_stated =
      algorithm != nullptr && (algorithm->place == Place::kAlgorithm || !NamesSha256(cell.label));
  const bool is_other = is_stated && !IsSha256(algorithm->text);
  const StatusOr<Digest> digest =
      is_other ? WrongAlgorithm(algorithm->text)
               : ReadDigest(cell.text, is_stated ? algorithm->text : cell.label);
  if (digest.ok()) {
    recent_[out_.found() % recent_.size()] = *digest;
    // A URL or a path may hold more than the one that it names.
    constexpr size_t kLongestAlone = 80;
    if (cell.text.size() > kLongestAlone) {
      out_.PassOver(kFolderName, std::max<size_t>(CountDigestLike(cell.text), 1) - 1);
    }
    if (!record.subject.empty()) NoteSha256Of(record.subject);
  }
  if (digest.ok() || record.subject.empty() || !(is_other || SpellsOtherAlgorithm(cell.text))) {
    return out_.Take(digest, original);
  }
  const size_t subject = absl::HashOf(record.subject);
  if (subject == last_matched_ || matched_.contains(subject)) {
    out_.PassOver(kAnotherAlgorithm, 1);
  } else {
    unmatched_.insert({subject, {out_.line(), digest.status()}});
  }
  return unmatched_.size() > kMostSubjects ? RefuseTheUnmatched() : OkStatus();
}

Status Ledger::SettleOther(const Record& record, const Cell& cell) {
  const std::string_view original = record.original.empty() ? cell.text : record.original;
  const size_t tokens = CountDigestLike(cell.text);
  if (cell.place == Place::kStorePath &&
      cell.text.find_first_of("/\\%") != std::string_view::npos) {
    return store_.Read(cell.text, record.is_empty_file ? EmptyFile() : OkStatus(), original,
                       tokens);
  }
  if (tokens == 0) return OkStatus();
  if (cell.place == Place::kStorePath) {
    return out_.Take(
        InvalidArgument(Quoted(cell.text), " is not a store's path, as the others are"), original);
  }
  if (cell.place == Place::kBeside && !is_column_chosen_) {
    const std::optional<Digest> digest = FindDigest(cell.text);
    if (digest && std::ranges::find(recent_, *digest) == recent_.end()) {
      return out_.Refuse(InvalidArgument(
          cell.label.empty() ? "another place" : Quoted(cell.label),
          " holds a digest too; put one on each line, or choose a place with --column"));
    }
  }
  out_.PassOver(ReasonFor(cell.place), tokens);
  return OkStatus();
}

void Ledger::NoteSha256Of(std::string_view subject) {
  last_matched_ = absl::HashOf(subject);
  if (matched_.size() < kMostSubjects) matched_.insert(last_matched_);
  out_.PassOver(kAnotherAlgorithm, unmatched_.erase(last_matched_));
}

Status Ledger::RefuseTheUnmatched() {
  std::multimap<uint64_t, Status> by_line;
  for (const auto& [subject, entry] : std::exchange(unmatched_, {})) by_line.insert(entry);
  for (const auto& [line, cause] : by_line) {
    out_.set_line(line);
    AB_RETURN_IF_ERROR(out_.Take(cause, ""));
  }
  return OkStatus();
}

Status Ledger::Finish() {
  AB_RETURN_IF_ERROR(RefuseTheUnmatched());
  out_.set_line(0);
  return store_.Finish();
}

}  // namespace artifact_bloom
