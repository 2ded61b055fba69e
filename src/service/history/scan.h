#pragma once

#include "src/catalog/history_reader.h"
#include "src/digest/algorithm.h"

// Lists a catalog in steps for a caller that keeps nothing between them but a number, as Redis's
// SSCAN does. Each step may be of another version. A digest that is present throughout comes
// exactly once.
namespace artifact_bloom {

struct ScanQuery {
  std::string catalog;
  // 0 at first, and then the one from the step before.
  uint64_t cursor = 0;
  // About how many digests to give. At least 1.
  uint64_t count = 1;
  CallLimits limits;
};

struct ScanPage {
  Algorithm algorithm;
  std::vector<Digest> digests;
  // 0 at the end.
  uint64_t next_cursor = 0;
};

// Blocks.
StatusOr<ScanPage> ReadScanPage(HistoryReader& reader, const ScanQuery& query,
                                const Revision& revision, Algorithm algorithm);

}  // namespace artifact_bloom
