#pragma once

#include <optional>
#include <string>
#include <vector>

#include "loader/listing/line_reader.h"
#include "loader/listing/record.h"

namespace artifact_bloom {

using Cells = std::vector<std::string>;

// Cuts a row at a separator, minding CSV quotes; a space stands for any run of white space. Unset
// while a quoted cell is open, and goes on in the next line.
std::optional<Cells> SplitRow(std::string_view row, char separator);

// The separator under which the first rows have a cell with a digest.
std::optional<char> FindSeparator(const LineReader& input);

struct TableLayout {
  char separator = ',';
  // The lines of titles and of the header.
  size_t lines_before_data = 0;
  Cells header;
  size_t chosen = 0;
  std::vector<Place> places;
};

StatusOr<TableLayout> FindLayout(const LineReader& input, Ledger& ledger);

}  // namespace artifact_bloom
