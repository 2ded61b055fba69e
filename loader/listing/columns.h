#pragma once

#include <vector>

#include "absl/container/flat_hash_map.h"
#include "loader/listing/record.h"
#include "src/util/status.h"

namespace artifact_bloom {

// A column of a table, a key of JSON or a field, and what the preview has in it.
struct Column {
  std::string name;  // May be empty.
  bool holds_digests = false;
  // These two give way to a column of digests.
  bool holds_paths = false;
  bool holds_urls = false;
  Place place = Place::kOtherField;
};

// A form with columns is run twice: over the preview, to show what each holds, and after `Choose`.
class Columns {
 public:
  Place PlaceOf(size_t index, std::string_view name, std::string_view value);
  Place PlaceOf(const std::string& name, std::string_view value);

  // Picks the column to read. With none requested, it fails rather than guesses.
  Status Choose(const std::string& requested);
  const Column* chosen() const { return chosen_; }
  // Whether the user or a known tool's layout has ruled out the other columns.
  bool is_certain() const { return is_certain_; }

 private:
  Column* Find(std::string_view name);
  Column* OfKnownTool();
  StatusOr<Column*> Detect();

  std::vector<Column> columns_;
  absl::flat_hash_map<std::string, size_t> indexes_;
  Column* chosen_ = nullptr;
  bool is_certain_ = false;
};

}  // namespace artifact_bloom
