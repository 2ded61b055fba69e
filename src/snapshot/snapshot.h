#pragma once

#include <memory>
#include <optional>
#include <span>

#include "src/catalog/revision.h"
#include "src/exact/exact_set.h"
#include "src/filter/filter.h"
#include "src/snapshot/confirmed_revisions.h"
#include "src/snapshot/delta.h"
#include "src/util/time.h"

namespace artifact_bloom {

// The catalog's digest file in the snapshot folder, whether reads use it or only a restart will.
struct SavedFile {
  Revision revision;
  uint64_t bytes = 0;
  // Additions and removals after `revision`.
  uint64_t changes_since = 0;
};

// All that a server has in memory about one catalog at one moment. A request takes one snapshot and
// keeps it to its end, so its answers are of one version (invariant 5). Immutable once published,
// and so thread-safe.
struct Snapshot {
  // Together these two say "maybe" for every digest that is live at any version from
  // `oldest_version` to `head` (invariant 3).
  std::shared_ptr<const Filter> base;
  Delta delta;
  // The digests that are live at `head` (invariant 4). It says nothing about other versions. While
  // it is null, a lookup in the database settles each maybe.
  std::shared_ptr<const ExactSet> exact;
  std::optional<SavedFile> saved;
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

  bool has_set_in_memory() const { return exact != nullptr && exact->is_in_memory(); }
  bool has_set_in_file() const { return exact != nullptr && !exact->is_in_memory(); }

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
