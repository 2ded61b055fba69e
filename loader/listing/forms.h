#pragma once

#include "loader/listing/line_reader.h"

// Each form has a test of the input's start, and a reader.
namespace artifact_bloom {

bool IsJson(const LineReader& input);
Status ReadJson(LineReader& input, Collector& out);

bool IsCargoLock(const LineReader& input);
Status ReadCargoLock(LineReader& input, Collector& out);

bool IsPipRequirements(const LineReader& input);
Status ReadPipRequirements(LineReader& input, Collector& out);

bool IsLfsPointer(const LineReader& input);
Status ReadLfsPointers(LineReader& input, Collector& out);

bool IsCertutil(const LineReader& input);
Status ReadCertutil(LineReader& input, Collector& out);

bool IsPowerShellList(const LineReader& input);
Status ReadPowerShellList(LineReader& input, Collector& out);

bool IsDebianControl(const LineReader& input);
Status ReadDebianControl(LineReader& input, Collector& out);

bool IsTable(const LineReader& input);
Status ReadTable(LineReader& input, Collector& out);

bool IsPathList(const LineReader& input);
Status ReadPathList(LineReader& input, Collector& out);

// One digest a line, alone or as checksum programs print it.
Status ReadDigestList(LineReader& input, Collector& out);
StatusOr<Digest> ParseListLine(std::string_view line);
// Whether a line starts as those of sha256sum do, so that all the rest is a file's name.
bool IsChecksumLine(std::string_view line);

// One key a line, with tabs between its parts.
Status ReadKeyList(LineReader& input, Collector& out);

}  // namespace artifact_bloom
