#pragma once

#include <map>
#include <optional>
#include <string>

#include "src/attach/journal_keeper.h"
#include "src/refresh/head_reader.h"
#include "src/util/mutex.h"

namespace artifact_bloom {

// Has a JournalKeeper for each attached catalog, and gives it its turn at each poll. Thread-safe.
class AttachmentKeeper final : public Journals {
 public:
  // Call Stop, and join the threads, before this is destroyed.
  AttachmentKeeper(const AttachmentOptions& options, AttachmentStore& attachment_store,
                   Poller& poller, Threads& threads, const Clock& clock)
      : context_{options, clock, attachment_store, threads, stop_.get_token()}, poller_(poller) {}

  // Cancels the jobs.
  void Stop() { stop_.request_stop(); }

  void CollectJobs() override;
  Freshness Advance(const CatalogState& state, const Poll& poll) override;
  void ForgetDetached(const Poll& poll, std::span<const CatalogState> states) override;

  // Unset unless the catalog is attached.
  std::optional<AttachmentReport> Report(const std::string& catalog) const;

 private:
  std::stop_source stop_;
  const AttachmentContext context_;
  Poller& poller_;
  mutable Mutex mutex_;
  // By name and identity, since a catalog that is made anew shares nothing with the old one.
  std::map<std::pair<std::string, RandomId>, JournalKeeper> journals_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace artifact_bloom
