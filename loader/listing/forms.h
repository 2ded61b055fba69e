#pragma once

#include "loader/listing/line_reader.h"
#include "loader/listing/record.h"

// Each form has a test of the input's start, and cuts the input into records.

namespace artifact_bloom {

bool IsJson(const LineReader& input);
bool IsEmptyJson(const LineReader& input);
Status CutJson(LineReader& input, Ledger& ledger);

bool IsTomlLock(const LineReader& input);
Status CutTomlLock(LineReader& input, Ledger& ledger);

bool IsPipRequirements(const LineReader& input);
Status CutPipRequirements(LineReader& input, Ledger& ledger);

bool IsLfsPointer(const LineReader& input);
Status CutLfsPointers(LineReader& input, Ledger& ledger);

bool IsCertutil(const LineReader& input);
Status CutCertutil(LineReader& input, Ledger& ledger);

bool IsFieldList(const LineReader& input);
Status CutFieldList(LineReader& input, Ledger& ledger);

bool IsDebianControl(const LineReader& input);
Status CutDebianControl(LineReader& input, Ledger& ledger);

bool IsTable(const LineReader& input);
Status CutTable(LineReader& input, Ledger& ledger);

bool IsPathList(const LineReader& input);
Status CutPathList(LineReader& input, Ledger& ledger);

// One digest a line, alone or as checksum programs print it.
Status CutDigestList(LineReader& input, Ledger& ledger);
// Whether a line starts with a digest, or is as checksum programs print it.
bool IsListLine(std::string_view line);
// Whether it is the latter, so that all the rest is a file's name.
bool IsChecksumLine(std::string_view line);

// One key a line, with tabs between its parts.
Status ReadKeyList(LineReader& input, Ledger& ledger);

}  // namespace artifact_bloom
