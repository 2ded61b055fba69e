#include "src/snapshot/delta.h"

#include <array>
#include <bit>

#include "src/filter/blocked.h"
#include "src/util/random.h"

namespace artifact_bloom {
namespace {

constexpr size_t kBlocksPerPage = 64;
// At least 64 bits for each digest: the delta adds about one in a million to the base's rate.
constexpr size_t kDigestsPerPage = kBlocksPerPage * blocked::kBlockBits / 64;

}  // namespace

struct Delta::Page {
  std::array<blocked::Block, kBlocksPerPage> blocks{};
};

void Delta::Check(std::span<const Digest> digests, std::span<Probe> probes) const {
  if (size_ == 0) return;
  for (size_t i = 0; i < digests.size(); ++i) {
    const uint64_t hash = blocked::Hash(digests[i], seed_);
    const uint64_t block = blocked::BlockIndex(hash, pages_.size() * kBlocksPerPage);
    if (blocked::Check(pages_[block / kBlocksPerPage]->blocks[block % kBlocksPerPage], hash) ==
        Probe::kMaybe) {
      probes[i] = Probe::kMaybe;
    }
  }
}

double Delta::modelled_fpp() const {
  const FilterLayout layout{pages_.size() * kBlocksPerPage * blocked::kBlockBits, blocked::kLanes};
  return ModelledFpp(FilterKind::kBlocked, layout, size_);
}

void DeltaWriter::Add(std::span<const Digest> digests) {
  digests_.insert(digests_.end(), digests.begin(), digests.end());
  delta_.size_ = digests_.size();
  if (digests_.size() <= delta_.pages_.size() * kDigestsPerPage) {
    Insert(digests);
    return;
  }
  // Doubling keeps the cost of growth in proportion to the changes.
  delta_.pages_.assign(std::bit_ceil((digests_.size() / kDigestsPerPage) + 1),
                       std::make_shared<const Delta::Page>());
  delta_.seed_ = SecretRandom();
  Insert(digests_);
}

void DeltaWriter::Insert(std::span<const Digest> digests) {
  auto& pages = delta_.pages_;
  std::vector<Delta::Page*> copies(pages.size());
  for (const Digest& digest : digests) {
    const uint64_t hash = blocked::Hash(digest, delta_.seed_);
    const uint64_t block = blocked::BlockIndex(hash, pages.size() * kBlocksPerPage);
    const size_t page = block / kBlocksPerPage;
    if (copies[page] == nullptr) {
      auto copy = std::make_shared<Delta::Page>(*pages[page]);
      copies[page] = copy.get();
      pages[page] = std::move(copy);
    }
    blocked::Insert(copies[page]->blocks[block % kBlocksPerPage], hash);
  }
}

}  // namespace artifact_bloom
