#pragma once

#include <array>
#include <memory>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "src/catalog/change_log.h"
#include "src/snapshot/known_set.h"
#include "src/util/random.h"

namespace artifact_bloom {

// Digests that a lookup found to be live.
struct FoundDigests {
  // The writer id and the version of the snapshot that the lookup was made for.
  uint64_t writer_id = 0;
  uint64_t version = 0;
  std::vector<Digest> digests;
};

// Makes each known set from the one before, and keeps its rule: every member is live at the version
// reached (invariant 4). So evicting a member is always safe, and a set that is as large as the
// catalog must be the whole catalog. Not thread-safe.
//
// For a catalog that neither fits in memory nor has a digest file, the set is a cache of what
// lookups find. Once it is full, a digest must be looked up twice to enter, so that one sweep over
// cold digests evicts nothing. It then evicts a member at random.
class KnownSetWriter {
 public:
  // Every member of `set` is live at `version`.
  KnownSetWriter(KnownSet set, uint64_t version)
      : set_(std::make_shared<const KnownSet>(std::move(set))),
        version_(version),
        removals_since_(version) {}

  const std::shared_ptr<const KnownSet>& set() const { return set_; }
  // A random number, which tells this writer's sets from those of any other.
  uint64_t writer_id() const { return writer_id_; }
  uint64_t bytes() const { return set_->bytes() + (recent_misses_.size() * sizeof(MissSlot)); }

  // In the next three functions, `capacity` is how many members the set may have afterwards.
  //
  // Applies changes that start at the version reached.
  void Follow(const Changes& changes, uint64_t capacity);
  // Adds those of the digests that are certainly still live, and that deserve a place.
  void Admit(std::span<const FoundDigests> found_batches, uint64_t capacity);
  // Evicts members until the set fits.
  void Trim(uint64_t capacity);

 private:
  // Fingerprints of four digests that were looked up lately, newest first. With room for only one,
  // two hot digests could keep each other out for ever.
  using MissSlot = std::array<uint16_t, 4>;
  static size_t MissSlots(uint64_t capacity) { return (capacity / MissSlot().size()) + 1; }

  void NoteRemovals(const Changes& changes);
  bool IsStillLive(const Digest& digest, uint64_t seen_at) const;
  bool WasMissedBefore(const Digest& digest);
  void Change(std::span<const Digest> added, std::span<const Digest> removed);

  std::shared_ptr<const KnownSet> set_;
  uint64_t writer_id_ = SecretRandom();
  uint64_t version_;

  // A lookup may end after a removal that it did not see. For each digest removed after
  // `removals_since_`, this has a version by which its last removal had happened.
  absl::flat_hash_map<Digest, uint64_t> removals_;
  uint64_t removals_since_;

  // Fingerprints of digests that were looked up lately.
  std::vector<MissSlot> recent_misses_;
  KnownSet::ClockHand hand_;
};

}  // namespace artifact_bloom
