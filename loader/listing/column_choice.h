#pragma once

#include <string>
#include <vector>

#include "loader/listing/record.h"

namespace artifact_bloom {

// A column of a table or a key of JSON, as the start of the input shows it.
struct ColumnSample {
  void Note(std::string_view cell);
  Place place() const {
    return holds_paths && !holds_digests && !holds_urls ? Place::kStorePath : Place::kDigest;
  }

  std::string name;  // May be empty.
  bool holds_digests = false;
  // These two give way to a column of digests.
  bool holds_paths = false;
  bool holds_urls = false;
};

// Adds it if there is none of that name.
ColumnSample& ColumnNamed(std::vector<ColumnSample>& columns, std::string_view name);

// The index of the column to read. Without --column, it fails rather than guesses.
StatusOr<size_t> ChooseColumn(const std::vector<ColumnSample>& columns, Ledger& ledger);

}  // namespace artifact_bloom
