#pragma once

#include <string>
#include <vector>

#include "src/util/status.h"

namespace artifact_bloom {

// A column of a table or a key of JSON, as the start of the input shows it.
struct ColumnSample {
  std::string name;  // May be empty.
  bool holds_digests = false;
};

// The index of the column to read, when the user has named none. Fails rather than guesses.
StatusOr<size_t> ChooseColumn(const std::vector<ColumnSample>& columns);

}  // namespace artifact_bloom
