#pragma once

#include <array>
#include <forward_list>
#include <map>
#include <vector>

#include "absl/container/flat_hash_set.h"
#include "loader/store/store_path.h"

namespace artifact_bloom {

// What a form knows about a piece of text from its place.
enum class Place : uint8_t {
  kDigest,     // Must be a digest, or a null.
  kStorePath,  // May be any file of a store.
  kAlgorithm,  // Says what the record's digests are.
  kBeside,     // A second digest here makes the record ambiguous, unless a column was chosen.
  // Whatever these hold is passed over.
  kOtherAlgorithm,
  kOtherField,
  kFileName,
  kComment,
};

struct Cell {
  Place place;
  std::string_view text;
  std::string_view label;
  uint64_t line = 0;  // Zero: the line being read.
};

// A form puts all of its input that could be a digest into some cell.
struct Record {
  // A copy that lives as long as the record.
  std::string_view Keep(std::string_view text) { return copies.emplace_front(text); }

  // What `check --missing` prints. Empty: the digest's own cell.
  std::string_view original;
  std::vector<Cell> cells;
  // Records with the same subject describe one file, perhaps in several algorithms.
  std::string_view subject;
  bool is_empty_file = false;
  std::forward_list<std::string> copies;
};

// The place of a cell that is not in the chosen column.
Place PlaceByLabel(std::string_view label);
// The cell that says what algorithm a record's digests have, or null.
const Cell* FindAlgorithm(const Record& record);

// Accounts for every token that looks like a digest: it is taken, or passed over for a named
// reason, or its record is invalid.
class Ledger {
 public:
  explicit Ledger(Collector& out) : out_(out), store_(out) {}

  Collector& out() { return out_; }
  void NoteColumnIsChosen() { is_column_chosen_ = true; }

  Status Settle(const Record& record);
  // A line of one cell.
  Status Settle(Place place, std::string_view line) { return Settle({line, {{place, line}}}); }
  Status Finish();

 private:
  Status SettleDigest(const Record& record, const Cell& cell, const Cell* algorithm);
  Status SettleOther(const Record& record, const Cell& cell);
  void NoteSha256Of(std::string_view subject);
  Status RefuseTheUnmatched();

  Collector& out_;
  StoreReader store_;
  bool is_column_chosen_ = false;
  // The last digests taken, which another cell may repeat.
  std::array<Digest, 64> recent_{};

  // By the hash of their subject: the first files with a SHA-256 and the last one, and the lines
  // and errors of those that have only had other algorithms so far.
  absl::flat_hash_set<size_t> matched_;
  size_t last_matched_ = 0;
  std::multimap<size_t, std::pair<uint64_t, Status>> unmatched_;
};

}  // namespace artifact_bloom
