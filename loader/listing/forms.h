#pragma once

#include "loader/listing/line_reader.h"
#include "loader/listing/spelling.h"

// A form only cuts its input into records, for the ledger to settle.

namespace artifact_bloom {

void CutJson(LineReader& in, Ledger& out);
void CutTomlLock(LineReader& in, Ledger& out);
void CutPipRequirements(LineReader& in, Ledger& out);
void CutLfsPointers(LineReader& in, Ledger& out);
void CutCertutil(LineReader& in, Ledger& out);
void CutDebianControl(LineReader& in, Ledger& out);
void CutFieldList(LineReader& in, Ledger& out);
void CutTable(LineReader& in, Ledger& out);
void CutPathList(LineReader& in, Ledger& out);
void CutDigestList(LineReader& in, Ledger& out);

// What psql draws between columns.
inline constexpr Literal kBar = R"((?:\||│|║))";

template <Literal... kParts>
bool AnyLineHas(const Preview& preview) {
  return std::ranges::any_of(preview.lines, [](auto& line) { return Has<kParts...>(Clean(line)); });
}
bool IsJson(const Preview& preview);
bool IsEmptyJson(std::string_view text);
bool IsFieldList(const Preview& preview);
bool IsTable(const Preview& preview);
bool IsPathList(const Preview& preview);
// Whether a line starts with a digest, or is as checksum programs print it.
bool IsListLine(std::string_view line);
// Whether it is the latter, so that all the rest is a file's name.
bool IsChecksumLine(std::string_view line);

}  // namespace artifact_bloom
