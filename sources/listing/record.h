#pragma once

#include <cstdint>
#include <string_view>

#include "absl/container/inlined_vector.h"

namespace artifact_bloom {

inline constexpr size_t kMaxLineBytes = 1 << 20;

// What a listing's format says that a piece of text is, from where it stands.
enum class CellRole : uint8_t {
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

inline bool IsForContent(CellRole role) { return role <= CellRole::kStorePath; }

// One piece of a record's text, with what the format knows about it.
struct Cell {
  CellRole role;
  std::string_view text;
  std::string_view label;
  uint64_t line = 0;  // Zero: the line being read.
};

// For a format that shows these facts about a file without labels.
inline constexpr Cell kEmptyFile{CellRole::kOtherField, "0", "size"};
inline constexpr Cell kDeletedOrReplaced{CellRole::kOtherField, "false", "IsLatest"};
inline constexpr Cell kDeleteMarker{CellRole::kOtherField, "true", "isdeletemarker"};
// The label of an object's version in the output of `mc ls --versions`. The oldest is 1.
inline constexpr std::string_view kVersionNumber = "versionordinal";

// One line, row or object of a listing. A format must put all of its input that could be a digest
// into some cell.
struct Record {
  Record(std::initializer_list<Cell> cells = {}, std::string_view original = {},
         std::string_view subject = {})
      : cells(cells), original(original), subject(subject) {}

  absl::InlinedVector<Cell, 4> cells;
  // What `check --missing` prints. Empty: the digest's own cell.
  std::string_view original;
  // Records with the same subject describe one file, perhaps in several algorithms.
  std::string_view subject;
};

}  // namespace artifact_bloom
