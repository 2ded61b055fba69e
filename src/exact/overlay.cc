#include "src/exact/overlay.h"

#include <algorithm>
#include <atomic>
#include <bit>
#include <ranges>

#include "src/filter/blocked.h"
#include "src/util/random.h"

namespace artifact_bloom {
namespace {

// Where both have an entry for a digest, that of `newer` is kept.
std::vector<Overlay::Entry> Combined(std::span<const Overlay::Entry> newer,
                                     std::span<const Overlay::Entry> older) {
  std::vector<Overlay::Entry> both;
  both.reserve(newer.size() + older.size());
  std::ranges::set_union(newer, older, std::back_inserter(both), {}, &Overlay::Entry::digest,
                         &Overlay::Entry::digest);
  return both;
}

}  // namespace

// A Bloom filter of one word for each digest, which spares nearly every read the search of the
// runs. Overlays share it, and each sets further bits while the earlier ones are read. That only
// costs them a needless search now and then.
class Overlay::Marks {
 public:
  explicit Marks(uint64_t entries)
      : words_(std::bit_ceil(std::max<uint64_t>(entries, 16) * 3 / 2 / kEntriesPerWord)) {}

  bool HasRoomFor(uint64_t entries) const {
    return count_ + entries <= words_.size() * kEntriesPerWord;
  }
  uint64_t memory_bytes() const { return std::span(words_).size_bytes(); }

  void Add(std::span<const Entry> entries) {
    count_ += entries.size();
    for (const Entry& entry : entries) {
      const uint64_t hash = blocked::Hash(entry.digest, seed_);
      words_[WordOf(hash)].fetch_or(BitsOf(hash), std::memory_order_relaxed);
    }
  }
  bool MayHave(const Digest& digest) const {
    const uint64_t hash = blocked::Hash(digest, seed_);
    return (BitsOf(hash) & ~words_[WordOf(hash)].load(std::memory_order_relaxed)) == 0;
  }

 private:
  static constexpr uint64_t kEntriesPerWord = 4;

  size_t WordOf(uint64_t hash) const { return (hash >> 32) & (words_.size() - 1); }
  static uint64_t BitsOf(uint64_t hash) {
    return (uint64_t{1} << (hash & 63)) | (uint64_t{1} << ((hash >> 6) & 63)) |
           (uint64_t{1} << ((hash >> 12) & 63));
  }

  const uint64_t seed_ = SecretRandom();
  std::vector<std::atomic<uint64_t>> words_;
  std::atomic<uint64_t> count_ = 0;
};

uint64_t Overlay::memory_bytes() const {
  return (size_ * sizeof(Entry)) + (marks_ == nullptr ? 0 : marks_->memory_bytes());
}

Overlay Overlay::With(std::vector<Entry> entries) const {
  if (entries.empty()) return *this;
  Overlay next = *this;
  if (marks_ == nullptr || !marks_->HasRoomFor(entries.size())) {
    next.marks_ = std::make_shared<Marks>(size_ + entries.size());
    for (const auto& run : runs_) next.marks_->Add(run->entries);
  }
  next.marks_->Add(entries);
  uint64_t newest_version = 0;
  for (const Entry& entry : entries)
    newest_version = std::max<uint64_t>(newest_version, entry.version);
  while (!next.runs_.empty() && next.runs_.back()->entries.size() <= 2 * entries.size()) {
    entries = Combined(entries, next.runs_.back()->entries);
    next.size_ -= next.runs_.back()->entries.size();
    next.runs_.pop_back();
  }
  next.size_ += entries.size();
  next.runs_.push_back(std::make_shared<const Run>(std::move(entries), newest_version));
  return next;
}

std::vector<Overlay::Entry> Overlay::EntriesFrom(uint64_t version) const {
  std::vector<Entry> entries;
  for (const auto& run : std::views::reverse(runs_)) {
    if (run->newest_version >= version) entries = Combined(entries, run->entries);
  }
  std::erase_if(entries, [&](const Entry& entry) { return entry.version < version; });
  return entries;
}

void Overlay::Overrule(std::span<const Digest> digests, std::span<const uint32_t> indices,
                       std::span<uint8_t> found) const {
  if (size_ == 0) return;
  const Marks& marks = *marks_;
  for (const uint32_t index : indices) {
    const Digest& digest = digests[index];
    if (!marks.MayHave(digest)) continue;
    for (const auto& run : std::views::reverse(runs_)) {
      const Entry* entry = run->entries.data();
      for (size_t count = run->entries.size(); count > 1; count -= count / 2)
        entry += entry[count / 2].digest.IsNotAbove(digest) ? count / 2 : 0;
      if (entry->digest != digest) continue;
      found[index] = entry->is_member ? 1 : 0;
      break;
    }
  }
}

Digest* MergeChanges(std::span<const Digest> sorted, std::span<const Overlay::Entry>& changes,
                     Digest* target) {
  auto next = sorted.begin();
  for (; !changes.empty() && (sorted.empty() || changes.front().digest <= sorted.back());
       changes = changes.subspan(1)) {
    const Overlay::Entry& change = changes.front();
    while (next != sorted.end() && *next < change.digest) *target++ = *next++;
    if (next != sorted.end() && *next == change.digest) ++next;
    if (change.is_member) *target++ = change.digest;
  }
  return std::copy(next, sorted.end(), target);
}

}  // namespace artifact_bloom
