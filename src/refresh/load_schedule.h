#pragma once

#include <memory>
#include <optional>

#include "src/refresh/load.h"

namespace artifact_bloom {

// Decides when one catalog is loaded next, from where, and what that load is to make. It holds the
// timers and the backoffs, and does no work itself. Not thread-safe.
class LoadSchedule {
 public:
  LoadSchedule(const ServingContext& context, std::shared_ptr<CacheBudget::Share> share)
      : context_(context), share_(std::move(share)), has_tried_files_(context.archive == nullptr) {}

  // The load to start now, if any. `snapshot` is the one in use, or null. `is_rebuild` says that a
  // caller waits for a scan.
  std::optional<LoadPlan> Next(const CatalogHead& head, const Snapshot* snapshot, bool is_rebuild);
  // If nothing changes, Next gives no load before this time.
  TimePoint QuietUntil(const Snapshot& snapshot) const;

  // Call one of these when the load that Next gave has ended. `made_file` says whether it opened or
  // wrote a digest file.
  void NoteSuccess(const LoadPlan& plan, bool made_file);
  void NoteFailure(const LoadPlan& plan, const Status& cause, const CatalogHead& head);
  // The snapshot could not follow the catalog any further, and was dropped.
  void NoteSnapshotLost(const CatalogHead& head);

  // Whether the catalog's filter does not fit --max-filter-bytes, or the machine's memory.
  bool is_too_large() const { return too_large_at_.has_value(); }
  TimePoint load_began() const { return load_began_; }

 private:
  bool IsScanDue(const CatalogHead& head, const Snapshot* snapshot);
  TimePoint RewriteDueAt(const Snapshot& snapshot) const;
  void Rest(const LoadPlan& plan, bool made_file);

  const ServingContext& context_;
  const std::shared_ptr<CacheBudget::Share> share_;

  bool has_tried_files_;
  TimePoint load_began_;
  // When to scan the database. Unset while none is needed.
  std::optional<TimePoint> scan_due_at_ = kLongAgo;
  Backoff scan_backoff_{200ms, 60s};
  // The size of the catalog whose filter did not fit.
  std::optional<uint64_t> too_large_at_;
  // The earliest times for another load that moves the exact set into memory, and for one that
  // renews the filter or the digest file.
  TimePoint memory_due_at_ = kLongAgo;
  TimePoint rewrite_due_at_ = kLongAgo;
  Backoff file_backoff_{1s, 5min};
  // No change that the saved files lack is older than this.
  TimePoint files_current_at_ = kLongAgo;
};

}  // namespace artifact_bloom
