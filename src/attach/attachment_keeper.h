#pragma once

#include <map>
#include <optional>
#include <string>

#include "src/attach/journal_keeper.h"
#include "src/util/mutex.h"

namespace artifact_bloom {

// Reads the heads for each poll, and on the way gives each attached catalog's JournalKeeper its
// turn. The coordinators learn only how fresh each head is, and nothing about tables or journals.
// Thread-safe.
class AttachmentKeeper final : public HeadReader {
 public:
  AttachmentKeeper(const AttachmentOptions& options, AttachmentStore& attachment_store,
                   Poller& poller, const Clock& clock);
  // Stop the poller first.
  ~AttachmentKeeper() override { stop_.request_stop(); }

  StatusOr<std::vector<Reading>> Read(const Poll& poll) override;
  StatusOr<HeadSummary> ReadSummary() override { return context_.attachment_store.ReadSummary(); }

  // Replaces AttachmentOptions::fed_catalogs.
  void SetFedCatalogs(std::set<std::string> names) {
    const MutexLock lock(mutex_);
    fed_catalogs_ = std::move(names);
  }

  // Unset unless the catalog is attached.
  std::optional<AttachmentReport> Report(const std::string& catalog) const;

 private:
  Freshness FreshnessOf(const CatalogState& state, const Poll& poll)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  std::stop_source stop_;
  const AttachmentContext context_;
  Poller& poller_;
  mutable Mutex mutex_;
  std::set<std::string> fed_catalogs_ ABSL_GUARDED_BY(mutex_) = context_.options.fed_catalogs;
  // By name and identity, since a catalog that is made anew shares nothing with the old one.
  std::map<std::pair<std::string, RandomId>, JournalKeeper> journals_ ABSL_GUARDED_BY(mutex_);

  // Last, so that their jobs end before the context does.
  ThreadPool short_flushes_{4};
  ThreadPool long_flushes_{4};
  ThreadPool comparisons_{3};
};

}  // namespace artifact_bloom
