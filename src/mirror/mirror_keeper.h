#pragma once

#include <map>
#include <mutex>
#include <optional>
#include <string>

#include "src/mirror/journal_keeper.h"

namespace artifact_bloom {

// Reads the heads for serving, and keeps attached catalogs up with their tables on the way. Of all
// that, serving learns only each head's coverage. Thread-safe.
class MirrorKeeper final : public HeadReader {
 public:
  MirrorKeeper(const MirrorOptions& options, Mirror& mirror, Poller& poller, const Clock& clock);
  // Stop the poller first.
  ~MirrorKeeper() override { stop_.request_stop(); }

  StatusOr<std::vector<Reading>> Read(const Poll& poll) override;

  // Unset unless the catalog is attached.
  std::optional<MirrorReport> Report(const std::string& catalog) const;

 private:
  Coverage Cover(const CatalogState& state, const Poll& poll);

  std::stop_source stop_;
  const MirrorContext context_;
  Poller& poller_;
  mutable std::mutex mutex_;
  // By name and id, since a catalog that is made anew shares nothing with the old one.
  std::map<std::pair<std::string, uint64_t>, JournalKeeper> journals_;

  // Last, so that their jobs end before the context does.
  ThreadPool brief_seals_{4};
  ThreadPool patient_seals_{4};
  ThreadPool repairs_{2};
  ThreadPool audits_{1};
};

}  // namespace artifact_bloom
