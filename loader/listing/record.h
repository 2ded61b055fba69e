#pragma once

#include <cstdint>
#include <string_view>

#include "absl/container/inlined_vector.h"

namespace artifact_bloom {

inline constexpr size_t kMaxLineBytes = 1 << 20;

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

inline bool IsForContent(Place place) { return place <= Place::kStorePath; }

struct Cell {
  Place place;
  std::string_view text;
  std::string_view label;
  uint64_t line = 0;  // Zero: the line being read.
};

// For a form that shows these facts about a file without labels.
inline constexpr Cell kEmptyFile{Place::kOtherField, "0", "size"};
inline constexpr Cell kDeletedOrReplaced{Place::kOtherField, "false", "IsLatest"};

// A form puts all of its input that could be a digest into some cell.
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
