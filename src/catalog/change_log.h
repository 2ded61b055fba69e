#pragma once

#include <optional>
#include <span>
#include <stop_token>
#include <string>
#include <vector>

#include "src/catalog/head.h"
#include "src/digest/digest.h"
#include "src/util/time.h"

namespace artifact_bloom {

struct Changes {
  Revision head;
  uint64_t live_count = 0;
  uint64_t added_total = 0;
  // Every digest added after the starting revision, even if it was removed again.
  std::vector<Digest> added;
};

class ScanSink {
 public:
  virtual ~ScanSink() = default;
  // Called before any Add. A second call discards what was added: the scan starts again.
  virtual Status Begin(const Revision& revision, uint64_t live_count) = 0;
  // Called from several threads at once.
  virtual Status Add(std::span<const Digest> digests) = 0;
};

// Where catalogs are kept. Thread-safe; every call blocks. A database that cannot be reached gives
// UNAVAILABLE, and an unknown catalog NOT_FOUND.
class CatalogSource {
 public:
  virtual ~CatalogSource() = default;

  // The primary's heads of those of `names` that exist, or of all catalogs.
  virtual StatusOr<std::vector<CatalogHead>> ReadHeads(
      const std::optional<std::vector<std::string>>& names) = 0;

  // From `since` to the primary's head. ABORTED if the primary does not have `since`;
  // RESOURCE_EXHAUSTED if more than `limit` digests were added.
  virtual StatusOr<Changes> ReadChanges(const std::string& catalog, const Revision& since,
                                        uint64_t limit, const std::stop_token& stop) = 0;

  // Streams the distinct digests that are live at one recent revision.
  virtual Status Scan(const std::string& catalog, ScanSink& sink, const std::stop_token& stop) = 0;

  // Turns an attached catalog's journal into a version, and returns a head read afterwards.
  virtual StatusOr<CatalogHead> Seal(const std::string& catalog, const std::stop_token& stop) = 0;

  // Brings a filling or dirty catalog in line with its table.
  virtual Status Repair(const std::string& catalog, const std::stop_token& stop) = 0;

  // Forgets the versions of all catalogs that were superseded more than `retention` ago.
  virtual Status Prune(Duration retention, const std::stop_token& stop) = 0;
};

}  // namespace artifact_bloom
