#pragma once

#include <vector>

#include "absl/container/flat_hash_map.h"
#include "sources/listing/record.h"
#include "sources/store/layouts.h"
#include "src/util/status.h"

namespace artifact_bloom {

// A column of a table, a key of JSON or a field, and what the preview has in it.
struct Column {
  std::string name;  // May be empty.
  bool holds_digests = false;
  // A column of paths or of URLs is chosen only if no column holds digests.
  bool holds_paths = false;
  bool holds_urls = false;
  CellRole role = CellRole::kOtherField;
};

// Decides which column of a table, or which key of JSON, holds the digests. A format with columns
// is therefore read twice: first only its preview, to show what each column holds, and after
// `Choose` the whole input. Not thread-safe.
class Columns {
 public:
  explicit Columns(const Layouts& layouts) : layouts_(layouts) {}

  CellRole RoleOf(size_t index, std::string_view name, std::string_view value);
  CellRole RoleOf(const std::string& name, std::string_view value);

  // Picks the column to read. With none requested, it fails rather than guesses.
  Status Choose(const std::string& requested);
  const Column* chosen() const { return chosen_; }
  // Whether the user or a known tool's layout has ruled out the other columns.
  bool is_certain() const { return is_certain_; }

 private:
  Column* Find(std::string_view name);
  Column* OfKnownTool();
  StatusOr<Column*> Detect();
  Status RefuseSeveral(const std::vector<Column*>& holding) const;

  const Layouts& layouts_;
  std::vector<Column> columns_;
  absl::flat_hash_map<std::string, size_t> indexes_;
  Column* chosen_ = nullptr;
  bool is_certain_ = false;
};

}  // namespace artifact_bloom
