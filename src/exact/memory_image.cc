#include "src/exact/memory_image.h"

#include <algorithm>
#include <numeric>

#include "src/exact/bisect.h"

namespace artifact_bloom {
namespace {

size_t PartSizeFor(uint64_t image_size, size_t least_part_size) {
  constexpr uint64_t kParts = 32;
  return std::max<uint64_t>(image_size / kParts, least_part_size);
}

// Appends equal parts, of at least `part_size` digests if there are as many. They are copied from
// the first `count` digests of `sorted`, whose memory is given back as they are.
Status CutIntoParts(BitArray& sorted, uint64_t count, size_t part_size,
                    std::vector<std::shared_ptr<const ImagePart>>& parts) {
  uint64_t first = 0;
  for (uint64_t left = std::max<uint64_t>(count / part_size, 1); first < count; --left) {
    const uint64_t size = (count - first) / left;
    AB_ASSIGN_OR_RETURN(parts.emplace_back(),
                        ImagePart::Copy(sorted.As<Digest>().subspan(first, size)));
    first += size;
    sorted.Discard(first * sizeof(Digest));
  }
  return OkStatus();
}

// Among evenly spread digests, the sought one is nearly always within two steps of its slot's
// first.
const Digest* StepTowards(const Digest& sought, const Digest* first) {
  first += first->Prefix() < sought.Prefix() ? 1 : 0;
  return first + (first->Prefix() < sought.Prefix() ? 1 : 0);
}

StatusOr<BitArray> AllocateDigests(uint64_t count) {
  return BitArray::Allocate(std::max<uint64_t>(count, 1) * sizeof(Digest));
}

}  // namespace

StatusOr<std::unique_ptr<MemoryImage::Builder>> MemoryImage::Builder::Create(
    uint64_t count, size_t least_part_size) {
  AB_ASSIGN_OR_RETURN(BitArray memory, AllocateDigests(count));
  return std::unique_ptr<Builder>(new Builder(std::move(memory), count, least_part_size));
}

void MemoryImage::Builder::Add(std::span<const Digest> digests) {
  const uint64_t first = added_.fetch_add(digests.size());
  if (first + digests.size() <= count_)
    std::ranges::copy(digests, memory_.As<Digest>().subspan(first).begin());
}

StatusOr<std::shared_ptr<const MemoryImage>> MemoryImage::Builder::Finish() && {
  if (added_ != count_) return DataLoss("there are ", added_.load(), " digests, and not ", count_);
  const std::span digests = memory_.As<Digest>().first(count_);
  SortDigests(digests);
  if (const auto twice = std::ranges::adjacent_find(digests); twice != digests.end())
    return DataLoss(twice->Text(), " is listed twice");
  Parts parts;
  AB_RETURN_IF_ERROR(CutIntoParts(memory_, count_, PartSizeFor(count_, least_part_size_), parts));
  return std::shared_ptr<const MemoryImage>(new MemoryImage(std::move(parts), least_part_size_));
}

MemoryImage::MemoryImage(Parts parts, size_t least_part_size)
    : parts_(std::move(parts)), least_part_size_(least_part_size) {
  for (const auto& part : parts_) {
    if (size_ > 0) boundaries_.push_back(part->digests().front());
    size_ += part->digests().size();
    memory_bytes_ += part->memory_bytes();
  }
  if (boundaries_.empty()) return;
  boundaries_below_.resize((1 << kLeadingBits) + 1);
  for (const Digest& boundary : boundaries_)
    ++boundaries_below_[(boundary.Prefix() >> (64 - kLeadingBits)) + 1];
  std::partial_sum(boundaries_below_.begin(), boundaries_below_.end(), boundaries_below_.begin());
}

inline const ImagePart& MemoryImage::PartOf(const Digest& digest) const {
  if (boundaries_.empty()) return *parts_.front();
  const uint16_t* below = &boundaries_below_[digest.Prefix() >> (64 - kLeadingBits)];
  size_t part = below[0];
  for (size_t count = below[1] - part; count > 0; count /= 2)
    part += boundaries_[part + (count / 2)].IsNotAbove(digest) ? count - (count / 2) : 0;
  return *parts_[part];
}

// A search misses the processor's cache in the directory, and again among the digests. So a group
// of searches goes through each stage together, and their misses overlap.
void MemoryImage::Find(std::span<const Digest> digests, std::span<const uint32_t> indices,
                       std::span<uint8_t> found) const {
  if (parts_.empty()) {
    for (const uint32_t index : indices) found[index] = 0;
    return;
  }
  constexpr size_t kGroup = 64;
  std::array<ImagePart::Slot, kGroup> slots;
  std::array<const Digest*, kGroup> sorted;
  std::array<Bisection, kGroup> crowded;
  for (size_t first = 0; first < indices.size(); first += kGroup) {
    const std::span group = indices.subspan(first, std::min(kGroup, indices.size() - first));
    for (size_t i = 0; i < group.size(); ++i) {
      const ImagePart& part = PartOf(digests[group[i]]);
      slots[i] = part.SlotOf(digests[group[i]]);
      sorted[i] = part.digests().data();
      __builtin_prefetch(slots[i].line);
    }
    for (size_t i = 0; i < group.size(); ++i) {
      __builtin_prefetch(sorted[i] + slots[i].first());
      __builtin_prefetch(sorted[i] + slots[i].first() + 1);
    }
    size_t crowded_count = 0;
    for (size_t i = 0; i < group.size(); ++i) {
      const Digest& sought = digests[group[i]];
      const Digest* candidate = StepTowards(sought, sorted[i] + slots[i].first());
      const bool is_found = *candidate == sought;
      found[group[i]] = static_cast<uint8_t>(is_found);
      if (is_found || candidate->Prefix() > sought.Prefix()) continue;
      const uint64_t next = candidate + 1 - sorted[i];
      if (next >= slots[i].end()) continue;
      crowded[crowded_count] = {&sought, next, slots[i].end() - next};
      sorted[crowded_count++] = sorted[i];
    }
    BisectTogether(
        std::span(crowded).first(crowded_count),
        [&](size_t i, uint64_t place) { __builtin_prefetch(sorted[i] + place); },
        [&](size_t i, uint64_t place) -> const Digest& { return sorted[i][place]; });
    for (size_t i = 0; i < crowded_count; ++i) {
      const Digest* sought = crowded[i].sought;
      found[sought - digests.data()] = static_cast<uint8_t>(sorted[i][crowded[i].first] == *sought);
    }
  }
}

Status MemoryImage::ForEach(const BatchVisitor& visit) const {
  constexpr size_t kBatch = 16 << 10;
  for (const auto& part : parts_) {
    const std::span digests = part->digests();
    for (size_t first = 0; first < digests.size(); first += kBatch)
      AB_RETURN_IF_ERROR(visit(digests.subspan(first, std::min(kBatch, digests.size() - first))));
  }
  return OkStatus();
}

StatusOr<std::shared_ptr<const MemoryImage>> MemoryImage::WithOnePartMerged(
    std::vector<Overlay::Entry>& changes) const {
  // The changes of part i are those from starts[i] to starts[i + 1].
  std::vector starts = {changes.begin()};
  for (const Digest& boundary : boundaries_)
    starts.push_back(std::ranges::lower_bound(changes, boundary, {}, &Overlay::Entry::digest));
  starts.push_back(changes.end());
  size_t first = 0;
  for (size_t i = 1; i < parts_.size(); ++i) {
    if (starts[i + 1] - starts[i] > starts[first + 1] - starts[first]) first = i;
  }
  // Small neighbours are taken along, so that removals cannot leave ever more tiny parts.
  const size_t part_size = PartSizeFor(size_, least_part_size_);
  const auto is_small = [&](size_t i) { return parts_[i]->digests().size() < part_size / 4; };
  size_t end = first + 1;
  if (first > 0 && is_small(first - 1)) --first;
  if (end < parts_.size() && is_small(end)) ++end;

  const std::span old_parts =
      std::span(parts_).subspan(first, std::min(end, parts_.size()) - first);
  std::span<const Overlay::Entry> unmerged(starts[first], starts[end]);
  uint64_t most = unmerged.size();
  for (const auto& part : old_parts) most += part->digests().size();
  AB_ASSIGN_OR_RETURN(BitArray merged, AllocateDigests(most));
  Digest* const begin = merged.As<Digest>().data();
  Digest* next = begin;
  for (const auto& part : old_parts) next = MergeChanges(part->digests(), unmerged, next);
  next = MergeChanges({}, unmerged, next);

  Parts parts(parts_.begin(), parts_.begin() + static_cast<ptrdiff_t>(first));
  AB_RETURN_IF_ERROR(CutIntoParts(merged, next - begin,
                                  PartSizeFor(size_ + changes.size(), least_part_size_), parts));
  std::ranges::copy(std::span(parts_).subspan(first + old_parts.size()), std::back_inserter(parts));
  changes.erase(starts[first], starts[end]);
  return std::shared_ptr<const MemoryImage>(new MemoryImage(std::move(parts), least_part_size_));
}

}  // namespace artifact_bloom
