#pragma once

#include "sources/listing/completeness.h"
#include "sources/listing/line_reader.h"
#include "sources/listing/spelling.h"

// Each of these reads one format of listing. It only cuts its input into records of cells, and
// leaves it to the DigestExtractor to find the digests in them.

namespace artifact_bloom {

void CutJson(LineReader& in, DigestExtractor& out);
void CutTomlLock(LineReader& in, DigestExtractor& out);
void CutPipRequirements(LineReader& in, DigestExtractor& out);
void CutLfsPointers(LineReader& in, DigestExtractor& out);
void CutCertutil(LineReader& in, DigestExtractor& out);
void CutDebianControl(LineReader& in, DigestExtractor& out);
void CutFieldList(LineReader& in, DigestExtractor& out);
void CutTable(LineReader& in, DigestExtractor& out);
void CutPathList(LineReader& in, DigestExtractor& out);
void CutDigestList(LineReader& in, DigestExtractor& out);
// --format scan: every word of any text that spells a digest, wherever it stands.
void ScanAnyText(LineReader& in, DigestExtractor& out);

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
bool IsListLine(std::string_view line, Algorithm wanted);
// Whether it is the latter, so that all the rest is a file's name.
bool IsChecksumLine(std::string_view line, Algorithm wanted);

}  // namespace artifact_bloom
