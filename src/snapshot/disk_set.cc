#include "src/snapshot/disk_set.h"

#include <algorithm>
#include <numeric>

namespace artifact_bloom {
namespace {

// Writes `verdict` to the index of each digest that is in `set`.
void Overrule(const KnownSet& set, std::span<const Digest> digests, std::span<uint8_t> found,
              uint8_t verdict) {
  if (set.size() == 0) return;
  std::vector<uint32_t> others(digests.size());
  for (uint32_t i = 0; i < others.size(); ++i) others[i] = i;
  set.DropMembers(digests, others);
  auto other = others.begin();
  for (uint32_t index = 0; index < digests.size(); ++index) {
    if (other != others.end() && *other == index) {
      ++other;
    } else {
      found[index] = verdict;
    }
  }
}

}  // namespace

std::shared_ptr<const DiskSet> DiskSet::With(const Changes& changes) const {
  if (!changes.removed) return nullptr;
  auto next = std::make_shared<DiskSet>(*this);
  next->added_ = added_.With(changes.added, *changes.removed);
  if (!changes.removed->empty()) next->removed_ = removed_.With(*changes.removed, {});
  next->size_ = size_ + changes.added.size() - changes.removed->size();
  next->change_count_ +=
      changes.added.size() + changes.added_then_removed.size() + changes.removed->size();
  return next->size_ == changes.end.live_count ? next : nullptr;
}

Status DiskSet::Find(std::span<const Digest> digests, std::span<uint8_t> found) const {
  AB_RETURN_IF_ERROR(file_->Find(digests, found));
  Overrule(removed_, digests, found, 0);
  Overrule(added_, digests, found, 1);
  return OkStatus();
}

Status DiskSet::ForEach(const std::function<Status(std::span<const Digest>)>& visit) const {
  const std::vector<Digest> added = added_.SortedMembers();
  const std::vector<Digest> removed = removed_.SortedMembers();
  auto next_added = added.begin();
  auto next_removed = removed.begin();
  std::vector<Digest> kept;
  std::vector<Digest> merged;
  AB_RETURN_IF_ERROR(file_->ForEach([&](std::span<const Digest> batch) {
    const auto added_end = std::upper_bound(next_added, added.end(), batch.back());
    const auto removed_end = std::upper_bound(next_removed, removed.end(), batch.back());
    kept.clear();
    merged.clear();
    std::set_difference(batch.begin(), batch.end(), next_removed, removed_end,
                        std::back_inserter(kept));
    std::set_union(kept.begin(), kept.end(), next_added, added_end, std::back_inserter(merged));
    next_added = added_end;
    next_removed = removed_end;
    return visit(merged);
  }));
  return visit({next_added, added.end()});
}

}  // namespace artifact_bloom
