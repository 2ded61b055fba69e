#pragma once

#include <memory>
#include <span>

#include "src/catalog/revision.h"
#include "src/filter/filter.h"
#include "src/snapshot/delta.h"
#include "src/snapshot/known_set.h"
#include "src/util/time.h"

namespace artifact_bloom {

// Says "maybe" for every digest that is live at any version from `oldest_version` to `head`.
// Immutable once published; a request keeps one to its end.
struct Snapshot {
  std::shared_ptr<const Filter> base;
  Delta delta;
  // Digests that are live at `head`; it says nothing of other versions. Null if the set is off.
  std::shared_ptr<const KnownSet> known;
  // Snapshots of the same lineage are on one history, and their known sets follow one another.
  uint64_t lineage = 0;
  uint64_t oldest_version = 0;
  Revision head;
  uint64_t live_count = 0;
  TimePoint published_at;

  // Whether a digest that the known set lacks is absent at `head`.
  bool knows_all() const { return known != nullptr && known->size() == live_count; }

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
