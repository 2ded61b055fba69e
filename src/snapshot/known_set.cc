#include "src/snapshot/known_set.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <numeric>

#include "src/util/random.h"

namespace artifact_bloom {
namespace {

using known::Shard;
using known::Table;

// A change copies the list of shards, and now and then a whole shard.
size_t ShardCountFor(uint64_t size) {
  constexpr uint64_t kLeastForEachShard = 2048;
  constexpr uint64_t kMostShards = 512;
  return std::bit_floor(std::clamp<uint64_t>(size / kLeastForEachShard, 1, kMostShards));
}

std::shared_ptr<const Shard> EmptyShard() { return std::make_shared<const Shard>(Table(0)); }

}  // namespace

KnownSet::KnownSet() : seed_(SecretRandom()), shards_{EmptyShard()} {}

uint64_t KnownSet::bytes() const {
  uint64_t bytes = 0;
  for (const auto& shard : shards_) bytes += sizeof shard + shard->bytes();
  return bytes;
}

// A search misses the cache for its bucket and again for its digest. Each of its three stages runs
// some searches behind the one before, so that what it needs has arrived by then.
void KnownSet::DropMembers(std::span<const Digest> digests, std::vector<uint32_t>& indices) const {
  struct Search {
    uint32_t place;
    uint32_t candidates;
    uint64_t hash;
    const Shard* shard;
    const Table::Bucket* bucket;
  };
  constexpr size_t kLag = 16;
  std::array<Search, 4 * kLag> ring;
  const auto find_bucket = [&](Search& search, uint32_t place) {
    search.place = place;
    search.hash = known::Hash(digests[place], seed_);
    search.shard = shards_[ShardIndex(search.hash)].get();
    search.bucket = &search.shard->table().BucketFor(search.hash);
    __builtin_prefetch(search.bucket);
  };
  const auto match_tags = [](Search& search) {
    search.candidates = Table::Candidates(*search.bucket, search.hash);
    if (search.candidates == 0) return;
    __builtin_prefetch(
        &search.shard->table().at(*search.bucket, std::countr_zero(search.candidates)));
  };
  size_t kept = 0;
  const auto compare = [&](const Search& search) {
    const auto& [place, candidates, hash, shard, bucket] = search;
    const uint32_t slot = shard->table().Find(*bucket, candidates, digests[place]);
    if (!shard->Overruled(hash, digests[place]).value_or(slot != Table::kNowhere)) {
      indices[kept++] = place;
    }
  };
  const size_t count = indices.size();
  for (size_t i = 0; i < count + (2 * kLag); ++i) {
    if (i < count) find_bucket(ring[i % ring.size()], indices[i]);
    if (i >= kLag && i - kLag < count) match_tags(ring[(i - kLag) % ring.size()]);
    if (i >= 2 * kLag) compare(ring[(i - (2 * kLag)) % ring.size()]);
  }
  indices.resize(kept);
}

bool KnownSet::Contains(const Digest& digest) const {
  const uint64_t hash = known::Hash(digest, seed_);
  const Shard& shard = *shards_[ShardIndex(hash)];
  return shard.Overruled(hash, digest).value_or(shard.table().Contains(hash, digest));
}

std::vector<Digest> KnownSet::SortedMembers() const {
  std::vector<Digest> members;
  members.reserve(size_);
  std::vector<known::Entry> entries;
  for (const auto& shard : shards_) {
    entries.clear();
    shard->List(seed_, entries);
    std::ranges::transform(entries, std::back_inserter(members), &known::Entry::digest);
  }
  SortUnique(members);
  return members;
}

KnownSet KnownSet::With(std::span<const Digest> added, std::span<const Digest> removed) const {
  std::vector<known::Edit> edits;
  edits.reserve(added.size() + removed.size());
  for (const Digest& digest : added) edits.push_back({known::Hash(digest, seed_), digest, true});
  for (const Digest& digest : removed) edits.push_back({known::Hash(digest, seed_), digest, false});
  // Of two edits of one digest, the addition comes first, and stays.
  std::ranges::sort(edits, {},
                    [](const auto& edit) { return std::pair(edit.key(), !edit.is_member); });
  edits.erase(std::ranges::unique(edits, {}, &known::Edit::digest).begin(), edits.end());

  KnownSet next = *this;
  for (auto first = edits.begin(); first != edits.end();) {
    const size_t index = ShardIndex(first->hash);
    const auto last = std::find_if(
        first, edits.end(), [&](const auto& edit) { return ShardIndex(edit.hash) != index; });
    next.shards_[index] = std::make_shared<const Shard>(shards_[index]->With({first, last}, seed_));
    next.size_ = next.size_ + next.shards_[index]->size() - shards_[index]->size();
    first = last;
  }

  // This ends at a million digests, where the count of shards stops growing.
  const size_t fitting = ShardCountFor(next.size_);
  if (fitting <= shards_.size() && 4 * fitting > shards_.size()) return next;
  KnownSetBuilder builder(next.size_);
  for (const auto& shard : next.shards_) {
    std::vector<known::Entry> entries;
    shard->List(seed_, entries);
    std::vector<Digest> digests(entries.size());
    std::ranges::transform(entries, digests.begin(), &known::Entry::digest);
    builder.Add(digests);
  }
  return std::move(builder).Finish();
}

std::vector<Digest> KnownSet::ChooseVictims(size_t count, ClockHand& hand) const {
  std::vector<Digest> victims;
  const size_t bucket_count =
      std::transform_reduce(shards_.begin(), shards_.end(), size_t{0}, std::plus(),
                            [](const auto& shard) { return shard->table().buckets().size(); });
  for (size_t visited = 0; visited < bucket_count && victims.size() < count; ++visited) {
    hand.shard %= shards_.size();
    if (hand.bucket >= shards_[hand.shard]->table().buckets().size()) {
      hand = {(hand.shard + 1) % shards_.size(), 0};
    }
    const Shard& shard = *shards_[hand.shard];
    const Table::Bucket& bucket = shard.table().buckets()[hand.bucket++];
    for (uint32_t slot = 0; slot < bucket.count && victims.size() < count; ++slot) {
      const Digest& digest = shard.table().at(bucket, slot);
      if (!shard.Overruled(known::Hash(digest, seed_), digest)) victims.push_back(digest);
    }
  }
  SortUnique(victims);
  return victims;
}

KnownSet KnownSet::WithoutShards(uint64_t count) const {
  KnownSet next = *this;
  for (auto& shard : next.shards_) {
    if (shard->size() == 0 || shard->size() > count) continue;
    count -= shard->size();
    next.size_ -= shard->size();
    shard = EmptyShard();
  }
  return next;
}

KnownSetBuilder::KnownSetBuilder(uint64_t expected) : bins_(ShardCountFor(expected)) {
  set_.shards_.resize(bins_.size());
  // A bin's size is binomial, and never eight standard deviations above its mean.
  const double mean = static_cast<double>(expected) / static_cast<double>(bins_.size());
  bin_capacity_ = static_cast<size_t>(mean + (8 * std::sqrt(mean))) + 1;
  for (Bin& bin : bins_) bin.memory = known::Allocate(bin_capacity_ * sizeof(Digest));
}

void KnownSetBuilder::Add(std::span<const Digest> digests) {
  const MutexLock lock(mutex_);
  for (const Digest& digest : digests) {
    Bin& bin = bins_[set_.ShardIndex(known::Hash(digest, set_.seed_))];
    if (bin.size < bin_capacity_) bin.digests()[bin.size++] = digest;
  }
}

KnownSet KnownSetBuilder::Finish() && {
  const MutexLock lock(mutex_);
  // All at once, so that they are neighbours. None is resident before it is filled.
  std::vector<Table> tables;
  tables.reserve(bins_.size());
  for (const Bin& bin : bins_) tables.emplace_back(bin.size);
  std::vector<known::Entry> entries;
  for (size_t i = 0; i < bins_.size(); ++i) {
    entries.clear();
    for (const Digest& digest : std::span(bins_[i].digests(), bins_[i].size)) {
      entries.push_back({known::Hash(digest, set_.seed_), digest});
    }
    bins_[i] = {};
    tables[i].Fill(entries);
    set_.size_ += entries.size();
    set_.shards_[i] = std::make_shared<const Shard>(std::move(tables[i]));
  }
  return std::move(set_);
}

}  // namespace artifact_bloom
