#pragma once

#include <memory>
#include <span>

#include "src/catalog/revision.h"
#include "src/filter/filter.h"
#include "src/snapshot/confirmed_revisions.h"
#include "src/snapshot/delta.h"
#include "src/snapshot/disk_set.h"
#include "src/snapshot/known_set.h"
#include "src/util/time.h"

namespace artifact_bloom {

// All that a server has in memory about one catalog at one moment. A request takes one snapshot and
// keeps it to its end, so its answers are of one version (invariant 5). Immutable once published,
// and so thread-safe.
struct Snapshot {
  // Together these two say "maybe" for every digest that is live at any version from
  // `oldest_version` to `head` (invariant 3).
  std::shared_ptr<const Filter> base;
  Delta delta;
  // Some or all of the digests that are live at `head` (invariant 4). It says nothing about other
  // versions. Null with --max-cache-bytes 0.
  std::shared_ptr<const KnownSet> known;
  // Every digest that is live at `head`. Null unless the catalog has a digest file in use.
  std::shared_ptr<const DiskSet> disk;
  // Identifies the KnownSetWriter that made `known`. A lookup's results may enter only a set of
  // that writer, since another may follow a different history.
  uint64_t writer_id = 0;
  uint64_t oldest_version = 0;
  Revision head;
  uint64_t live_count = 0;
  TimePoint published_at;
  // Shared with the snapshots before and after this one, so it may have revisions beyond `head`.
  std::shared_ptr<ConfirmedRevisions> history;

  // Whether `revision` is known to be `head`, or to have led to it. If not, only the database
  // knows.
  bool DescendsFrom(const Revision& revision) const {
    return revision == head || (revision.version < head.version && history->Contains(revision));
  }

  // Whether a digest that the known set lacks is absent at `head`.
  bool knows_all() const { return known != nullptr && known->size() == live_count; }
  // How many digests can be answered "present" without a query, from memory or from the disk.
  uint64_t known_count() const {
    if (disk != nullptr) return disk->size();
    return known == nullptr ? 0 : known->size();
  }
  bool needs_no_lookups() const { return knows_all() || disk != nullptr; }

  bool Covers(uint64_t version) const {
    return oldest_version <= version && version <= head.version;
  }
  void Check(std::span<const Digest> digests, std::span<Probe> probes) const {
    base->Check(digests, probes);
    delta.Check(digests, probes);
  }
  uint64_t inserted_items() const { return base->info().inserted_items + delta.size(); }
  double modelled_fpp() const {
    return base->modelled_fpp() + ((1 - base->modelled_fpp()) * delta.modelled_fpp());
  }
};

}  // namespace artifact_bloom
