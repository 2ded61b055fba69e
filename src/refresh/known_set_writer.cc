#include "src/refresh/known_set_writer.h"

#include <algorithm>

namespace artifact_bloom {

void KnownSetWriter::Follow(const Changes& changes, uint64_t capacity) {
  if (!changes.removed) {
    // The removals are unknown, so any member may be gone. The set starts again, empty.
    *this = KnownSetWriter({}, changes.end.revision.version);
    return;
  }
  version_ = changes.end.revision.version;
  if (capacity >= changes.end.live_count) {
    Change(changes.added, *changes.removed);
    recent_misses_ = {};
  } else {
    Change({}, *changes.removed);
    const uint64_t room = capacity - std::min(capacity, set_->size());
    Change(std::span(changes.added).first(std::min(room, changes.added.size())), {});
    Trim(capacity);
  }
  NoteRemovals(changes);
}

void KnownSetWriter::Admit(std::span<const FoundDigests> found_batches, uint64_t capacity) {
  const uint64_t room = capacity - std::min(capacity, set_->size());
  std::vector<Digest> admitted;
  for (const FoundDigests& found_digests : found_batches) {
    if (found_digests.writer_id != writer_id_ || capacity == 0) continue;
    for (const Digest& digest : found_digests.digests) {
      if (!IsStillLive(digest, found_digests.version) || set_->Contains(digest)) continue;
      if (admitted.size() >= room && recent_misses_.empty())
        recent_misses_.resize(MissSlots(capacity));
      if (admitted.size() < room || WasMissedBefore(digest)) admitted.push_back(digest);
    }
  }
  SortUnique(admitted);
  const std::vector<Digest> victims =
      set_->ChooseVictims(admitted.size() - std::min(admitted.size(), room), hand_);
  admitted.resize(std::min(admitted.size(), room + victims.size()));
  Change(admitted, victims);
}

void KnownSetWriter::Trim(uint64_t capacity) {
  const size_t slots = MissSlots(capacity);
  if (recent_misses_.size() > slots || 2 * recent_misses_.size() < slots) recent_misses_ = {};
  if (set_->size() <= capacity) return;
  // Choosing victims one by one is too slow for a large excess.
  KnownSet smaller = set_->WithoutShards(set_->size() - capacity);
  smaller = smaller.With({}, smaller.ChooseVictims(smaller.size() - capacity, hand_));
  set_ = std::make_shared<const KnownSet>(smaller.size() <= capacity ? std::move(smaller)
                                                                     : KnownSet());
}

void KnownSetWriter::NoteRemovals(const Changes& changes) {
  // When there are more, all are forgotten. That only keeps out the results of the lookups in
  // progress.
  constexpr size_t kMostRemembered = 4096;
  const std::vector<Digest>& removed =
      changes.removed.value();  // NOLINT(bugprone-unchecked-optional-access): Follow has checked.
  if (set_->size() == changes.end.live_count ||
      removals_.size() + removed.size() > kMostRemembered) {
    removals_ = {};
    removals_since_ = version_;
    return;
  }
  // A digest that was added and removed between two snapshots needs no entry. It was live at
  // neither's version, so no lookup can have found it.
  for (const Digest& digest : removed) removals_[digest] = version_;
}

bool KnownSetWriter::IsStillLive(const Digest& digest, uint64_t seen_at) const {
  const auto removal = removals_.find(digest);
  return removals_since_ <= seen_at && seen_at <= version_ &&
         (removal == removals_.end() || removal->second <= seen_at);
}

bool KnownSetWriter::WasMissedBefore(const Digest& digest) {
  const uint64_t hash = known::Hash(digest, writer_id_);
  const auto fingerprint = static_cast<uint16_t>(hash);
  MissSlot& slot = recent_misses_[(hash >> 16) % recent_misses_.size()];
  if (std::ranges::find(slot, fingerprint) != slot.end()) return true;
  std::ranges::rotate(slot, slot.end() - 1);
  slot.front() = fingerprint;
  return false;
}

void KnownSetWriter::Change(std::span<const Digest> added, std::span<const Digest> removed) {
  if (added.empty() && removed.empty()) return;
  set_ = std::make_shared<const KnownSet>(set_->With(added, removed));
}

}  // namespace artifact_bloom
