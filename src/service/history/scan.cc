#include "src/service/history/scan.h"

#include "src/digest/subjects.h"

namespace artifact_bloom {
namespace {

// A cursor is the first bytes of the next digest. JavaScript's numbers hold no more than six.
constexpr size_t kCursorBytes = 6;

uint64_t CursorOf(const Digest& digest) { return digest.Prefix() >> (64 - (8 * kCursorBytes)); }

Digest HighestWithCursor(uint64_t cursor) {
  Digest digest{};
  digest.bytes.fill(0xff);
  for (size_t i = 0; i < kCursorBytes; ++i) digest.bytes[kCursorBytes - 1 - i] = cursor >> (8 * i);
  return digest;
}

}  // namespace

StatusOr<ScanPage> ReadScanPage(HistoryReader& reader, const ScanQuery& query,
                                const Revision& revision, Algorithm algorithm) {
  if (query.cursor >> (8 * kCursorBytes) != 0) return InvalidArgument("invalid cursor");
  PageRequest request{query.catalog, revision};
  if (query.cursor > 0) request.after = HighestWithCursor(query.cursor - 1);
  // Digests with the same cursor must come in one step, and callers can choose such digests.
  for (uint64_t count = query.count; count < 2 * kMaxBatchSize; count *= 2) {
    request.most_digests = count + 1;
    AB_ASSIGN_OR_RETURN(LivePage live, reader.ListLive(request, query.limits));
    if (live.digests.size() <= count) return ScanPage{algorithm, std::move(live.digests)};
    const uint64_t next = CursorOf(live.digests.back());
    std::erase_if(live.digests, [&](const Digest& digest) { return CursorOf(digest) == next; });
    if (!live.digests.empty()) return ScanPage{algorithm, std::move(live.digests), next};
  }
  return FailedPrecondition("over ", kMaxBatchSize, " digests begin with the same ", kCursorBytes,
                            " bytes, so no cursor can part them; use 'artifact-bloom export'");
}

}  // namespace artifact_bloom
