#include "src/snapshot/delta.h"

#include <array>
#include <bit>

#include "src/filter/blocked.h"
#include "src/util/random.h"

namespace artifact_bloom {
namespace {

// At least 64 bits for each digest: the delta adds about one in a million to the base's rate.
constexpr size_t kDigestsPerBlock = blocked::kBlockBits / 64;
constexpr size_t kLeastBlocks = 64;

}  // namespace

struct Delta::Blocks : std::vector<blocked::Block> {};

void Delta::Check(std::span<const Digest> digests, std::span<Probe> probes) const {
  if (size_ == 0) return;
  std::array<Probe, 1024> own;
  for (size_t first = 0; first < digests.size(); first += own.size()) {
    const size_t count = std::min(own.size(), digests.size() - first);
    blocked::BestKernel()(*blocks_, seed_, digests.subspan(first, count), own.data());
    for (size_t i = 0; i < count; ++i) probes[first + i] = std::max(probes[first + i], own[i]);
  }
}

double Delta::modelled_fpp() const {
  if (size_ == 0) return 0;
  return ModelledFpp(FilterKind::kBlocked, {blocks_->size() * blocked::kBlockBits, blocked::kLanes},
                     size_);
}

void DeltaWriter::Add(std::span<const Digest> digests) {
  if (digests.empty()) return;
  digests_.insert(digests_.end(), digests.begin(), digests.end());
  auto blocks = std::make_shared<Delta::Blocks>();
  if (delta_.size_ > 0 && digests_.size() <= delta_.blocks_->size() * kDigestsPerBlock) {
    *blocks = *delta_.blocks_;
  } else {
    // Doubling keeps the cost of growth in proportion to the changes.
    blocks->resize(std::max(kLeastBlocks, std::bit_ceil((digests_.size() / kDigestsPerBlock) + 1)));
    delta_.seed_ = SecretRandom();
    digests = digests_;
  }
  for (const Digest& digest : digests) {
    const uint64_t hash = blocked::Hash(digest, delta_.seed_);
    blocked::Insert((*blocks)[blocked::BlockIndex(hash, blocks->size())], hash);
  }
  delta_.blocks_ = std::move(blocks);
  delta_.size_ = digests_.size();
}

}  // namespace artifact_bloom
