#pragma once

#include <set>
#include <span>
#include <string>
#include <vector>

#include "src/catalog/head_store.h"
#include "src/refresh/poller.h"

namespace artifact_bloom {

// Looks after the attached catalogs, so that coordinators learn only how fresh each head is, and
// nothing about tables or journals. Only the poller's thread calls it.
class Journals {
 public:
  virtual ~Journals() = default;
  // Called before each poll reads the heads.
  virtual void CollectJobs() = 0;
  // Acts on what the poll has read about an attached catalog.
  virtual Freshness Advance(const CatalogState& state, const Poll& poll) = 0;
  // Forgets those of the poll's catalogs that are gone, or are no longer attached.
  virtual void ForgetDetached(const Poll& poll, std::span<const CatalogState> states) = 0;
};

// Carries out the database's side of a poll. Thread-safe, but only one poll may run at a time.
class HeadReader {
 public:
  HeadReader(HeadStore& store, Journals& journals, std::set<std::string> fed_catalogs)
      : store_(store), journals_(journals), fed_catalogs_(std::move(fed_catalogs)) {}

  // Those of the poll's catalogs that exist.
  StatusOr<std::vector<Reading>> Read(const Poll& poll);
  StatusOr<HeadSummary> ReadSummary() { return store_.ReadSummary(); }

  // Names the catalogs that this server feeds, which the database may not know yet.
  void SetFedCatalogs(std::set<std::string> names);

 private:
  Freshness FreshnessOf(const CatalogState& state, const Poll& poll);

  HeadStore& store_;
  Journals& journals_;
  Mutex mutex_;
  std::set<std::string> fed_catalogs_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace artifact_bloom
