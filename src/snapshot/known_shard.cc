#include "src/snapshot/known_shard.h"

#include <algorithm>
#include <bit>

namespace artifact_bloom::known {

Shard Shard::With(std::span<const Edit> edits, uint64_t seed) const {
  Shard next(table_);
  std::vector<Edit> merged;
  // Of two for one digest, this takes the one from the first range.
  std::ranges::set_union(edits, edits_, std::back_inserter(merged), {}, &Edit::key, &Edit::key);
  for (const Edit& edit : merged) {
    const bool is_new = std::ranges::binary_search(edits, edit.key(), {}, &Edit::key);
    if (is_new && edit.is_member == table_.Contains(edit.hash, edit.digest)) continue;
    next.edits_.push_back(edit);
    edit.is_member ? ++next.size_ : --next.size_;
  }
  next.edits_.shrink_to_fit();
  constexpr size_t kMarksForEachEdit = 32;
  next.marks_.resize(std::bit_ceil(kMarksForEachEdit * next.edits_.size()));
  for (const Edit& edit : next.edits_) next.marks_[next.MarkOf(edit.hash)] = true;

  // So edits cost each digest less than a byte, and each edit pays for copying 128 digests.
  constexpr size_t kDigestsForEachEdit = 128;
  constexpr size_t kEditsInAnyCase = 4;
  if (next.edits_.size() <= kEditsInAnyCase + (next.size_ / kDigestsForEachEdit)) return next;
  std::vector<Entry> entries;
  entries.reserve(next.size_);
  next.List(seed, entries);
  Table table(entries.size());
  table.Fill(entries);
  return Shard(std::move(table));
}

size_t Shard::bytes() const {
  return sizeof(Shard) + table_.bytes() + (edits_.size() * sizeof(Edit)) + (marks_.size() / 8);
}

void Shard::List(uint64_t seed, std::vector<Entry>& entries) const {
  for (const Table::Bucket& bucket : table_.buckets()) {
    for (uint32_t slot = 0; slot < bucket.count; ++slot) {
      const Digest& digest = table_.at(bucket, slot);
      const uint64_t hash = Hash(digest, seed);
      if (!Overruled(hash, digest)) entries.push_back({hash, digest});
    }
  }
  for (const Edit& edit : edits_) {
    if (edit.is_member) entries.push_back({edit.hash, edit.digest});
  }
}

std::optional<bool> Shard::FindEdit(uint64_t hash, const Digest& digest) const {
  const auto edit = std::ranges::lower_bound(edits_, Edit{hash, digest}.key(), {}, &Edit::key);
  if (edit == edits_.end() || edit->digest != digest) return std::nullopt;
  return edit->is_member;
}

}  // namespace artifact_bloom::known
