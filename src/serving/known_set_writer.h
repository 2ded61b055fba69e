#pragma once

#include <array>
#include <memory>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "src/catalog/change_log.h"
#include "src/snapshot/known_set.h"
#include "src/util/random.h"

namespace artifact_bloom {

// Digests that a lookup found live at the head of the snapshot that it was made for.
struct Sighting {
  // That snapshot's.
  uint64_t lineage = 0;
  uint64_t version = 0;
  std::vector<Digest> digests;
};

// Carries a known set forward, and keeps its one rule: every member is live at the version reached.
// So evicting is always safe, and a set as large as the catalog is complete.
//
// If the catalog does not fit, the set holds digests that lookups keep finding. Once it is full, a
// digest must be looked up twice to enter, so one sweep of cold digests evicts nothing.
// Not thread-safe.
class KnownSetWriter {
 public:
  // Every member of `set` is live at `version`.
  KnownSetWriter(KnownSet set, uint64_t version)
      : set_(std::make_shared<const KnownSet>(std::move(set))),
        version_(version),
        removals_since_(version) {}

  const std::shared_ptr<const KnownSet>& set() const { return set_; }
  // Differs between any two writers, which may follow different histories.
  uint64_t lineage() const { return lineage_; }
  uint64_t bytes() const { return set_->bytes() + (recent_misses_.size() * sizeof(MissSlot)); }

  // In each of these, `capacity` is how many members the set may have afterwards.
  // `changes` start at the version reached.
  void Follow(const Changes& changes, uint64_t capacity);
  void Admit(std::span<const Sighting> sightings, uint64_t capacity);
  void Trim(uint64_t capacity);

 private:
  // Newest first. With room for only one, two hot digests could keep each other out for ever.
  using MissSlot = std::array<uint16_t, 4>;
  static size_t MissSlots(uint64_t capacity) { return (capacity / MissSlot().size()) + 1; }

  void NoteRemovals(const Changes& changes);
  bool IsStillLive(const Digest& digest, uint64_t seen_at) const;
  bool WasMissedBefore(const Digest& digest);
  void Change(std::span<const Digest> added, std::span<const Digest> removed);

  std::shared_ptr<const KnownSet> set_;
  uint64_t lineage_ = SecretRandom();
  uint64_t version_;

  // A lookup may end after a removal that it did not see. For each digest removed after
  // `removals_since_`, this has a version by which its last removal had happened.
  absl::flat_hash_map<Digest, uint64_t> removals_;
  uint64_t removals_since_;

  // Fingerprints of digests that were looked up lately.
  std::vector<MissSlot> recent_misses_;
  KnownSet::Hand hand_;
};

}  // namespace artifact_bloom
