#include "platform/distinct_digests.h"

#include <unistd.h>

#include <algorithm>

#include "absl/hash/hash.h"

namespace artifact_bloom {

Status DistinctDigests::Add(const Digest& digest) {
  constexpr size_t kBufferDigests = 2048;
  Partition& partition = partitions_[absl::Hash<Digest>()(digest) % partitions_.size()];
  partition.buffer.push_back(digest);
  if (partition.buffer.size() < kBufferDigests) return OkStatus();
  if (!partition.file.is_open()) {
    AB_ASSIGN_OR_RETURN(partition.file, File::Temporary());
  }
  AB_RETURN_IF_ERROR(
      WithContext(partition.file.Write(AsPacked(partition.buffer)), "temporary file"));
  partition.spilled += partition.buffer.size();
  partition.buffer.clear();
  return OkStatus();
}

Status DistinctDigests::ForEach(const std::function<Status(std::span<const Digest>)>& visit) const {
  for (const Partition& partition : partitions_) {
    std::vector<Digest> digests(partition.spilled);
    if (partition.spilled > 0) {
      lseek(partition.file.descriptor(), 0, SEEK_SET);
      AB_RETURN_IF_ERROR(partition.file.ReadExactly(
          {reinterpret_cast<uint8_t*>(digests.data()), digests.size() * Digest::kSize}));
    }
    digests.insert(digests.end(), partition.buffer.begin(), partition.buffer.end());
    SortUnique(digests);
    AB_RETURN_IF_ERROR(visit(digests));
  }
  return OkStatus();
}

}  // namespace artifact_bloom
