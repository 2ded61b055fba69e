#include "src/exact/exact_set.h"

#include <algorithm>

namespace artifact_bloom {

uint64_t ExactSet::memory_bytes() const {
  return overlay_.memory_bytes() +
         (is_in_memory() ? memory_->memory_bytes() : file_->memory_bytes());
}

Status ExactSet::Find(std::span<const Digest> digests, std::span<const uint32_t> indices,
                      std::span<uint8_t> found) const {
  if (is_in_memory()) {
    memory_->Find(digests, indices, found);
  } else {
    AB_RETURN_IF_ERROR(file_->Find(digests, indices, found));
  }
  overlay_.Overrule(digests, indices, found);
  return OkStatus();
}

Status ExactSet::ForEach(const BatchVisitor& visit) const {
  const std::vector<Overlay::Entry> changes = overlay_.EntriesFrom(0);
  std::span<const Overlay::Entry> unmerged = changes;
  std::vector<Digest> merged;
  const auto merge_and_visit = [&](std::span<const Digest> batch) {
    merged.resize(std::max(merged.size(), batch.size() + unmerged.size()));
    const std::span<const Digest> live(merged.data(), MergeChanges(batch, unmerged, merged.data()));
    return live.empty() ? OkStatus() : visit(live);
  };
  AB_RETURN_IF_ERROR(is_in_memory() ? memory_->ForEach(merge_and_visit)
                                    : file_->ForEach(merge_and_visit));
  return merge_and_visit({});
}

std::shared_ptr<const ExactSet> ExactSet::With(const Changes& changes) const {
  if (!changes.removed ||
      size_ + changes.added.size() - changes.removed->size() != changes.end.live_count) {
    return nullptr;
  }
  auto next = std::make_shared<ExactSet>(*this);
  next->version_ = changes.end.revision.version;
  next->size_ = changes.end.live_count;
  const auto record = [&](std::vector<Digest> digests, bool is_member) {
    SortDigests(digests);
    std::vector<Overlay::Entry> entries;
    entries.reserve(digests.size());
    for (const Digest& digest : digests) entries.push_back({digest, next->version_, is_member});
    next->overlay_ = next->overlay_.With(std::move(entries));
  };
  // In this order, since a digest that was removed and added again is in both lists.
  if (!changes.removed->empty()) record(*changes.removed, /*is_member=*/false);
  if (!changes.added.empty()) record(changes.added, /*is_member=*/true);
  return next;
}

StatusOr<std::shared_ptr<const ExactSet>> ExactSet::Compacted() const {
  std::vector<Overlay::Entry> changes = overlay_.EntriesFrom(0);
  auto compacted = std::make_shared<ExactSet>(*this);
  AB_ASSIGN_OR_RETURN(compacted->memory_, memory_->WithOnePartMerged(changes));
  changes.shrink_to_fit();
  compacted->overlay_ = Overlay().With(std::move(changes));
  return compacted;
}

std::shared_ptr<const ExactSet> ExactSet::CaughtUpWith(const ExactSet& later) const {
  auto next = std::make_shared<ExactSet>(later);
  next->memory_ = memory_;
  next->overlay_ = overlay_.With(later.overlay_.EntriesFrom(version_ + 1));
  return next;
}

}  // namespace artifact_bloom
