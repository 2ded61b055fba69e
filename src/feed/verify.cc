#include "src/feed/verify.h"

#include <algorithm>

namespace artifact_bloom {
namespace {

class Verifier {
 public:
  Verifier(const FeedContext& context, FeedSource& source, const VerifyRequest& request)
      : context_(context), source_(source), request_(request) {}

  // Asks the store once and records the answers. Returns the blobs that it must be asked about
  // again.
  StatusOr<std::vector<BlobHint>> Round(std::vector<BlobHint> blobs) {
    AB_ASSIGN_OR_RETURN(const Observations observations, Observe(blobs));
    const StatusOr<VerifyResult> recorded = Record(observations);
    // The writes since the head was read are pruned already, so any of the blobs may have a
    // conflict.
    if (absl::IsOutOfRange(recorded.status())) return blobs;
    AB_RETURN_IF_ERROR(recorded.status());
    const WriteResult& written = recorded->written;
    total_ = {written.revision, total_.added + written.added, total_.removed + written.removed};
    std::erase_if(blobs, [&](const BlobHint& blob) {
      return std::ranges::count(recorded->conflicting, blob.digest) == 0;
    });
    return blobs;
  }

  StatusOr<WriteResult> Total() const {
    if (!may_have_missed_) return total_;
    return Unavailable("no sync has shown yet where the blobs are; send the event again");
  }

 private:
  StatusOr<Observations> Observe(std::span<const BlobHint> blobs) {
    AB_RETURN_IF_ERROR(request_.limits.Check(context_.clock.Now()));
    AB_ASSIGN_OR_RETURN(CatalogState state, context_.writer.ReadState(request_.catalog));
    // The layouts are read after the head. If a sync changes them in between, its commit counts as
    // a conflict, and the store is asked again with the new ones.
    const StatusOr<FeedState> feed = context_.records.Read(request_.catalog, request_.limits);
    if (absl::IsNotFound(feed.status())) return Unavailable(feed.status(), " yet; try again");
    AB_RETURN_IF_ERROR(feed.status());
    AB_ASSIGN_OR_RETURN(
        const std::vector<Finding> found,
        source_.Observe(request_.algorithm, blobs, feed->last_sync.layouts, request_.limits));
    Observations observations{.before = std::move(state.head), .may_commit = request_.may_commit};
    for (size_t i = 0; i < blobs.size(); ++i) {
      const bool is_absent = found[i] == Finding::kAbsent;
      if (!is_absent && found[i] != Finding::kPresent) request_.request_sync();
      if (found[i] == Finding::kUnknown) continue;
      (is_absent ? observations.absent : observations.present).push_back(blobs[i].digest);
      // It is recorded as absent even so, since the listing may have seen it before it went.
      if (is_absent && blobs[i].paths.empty() && feed->sync_count == 0) may_have_missed_ = true;
    }
    return observations;
  }

  // While the catalog is locked, this retries with pauses, so that it does not keep a connection.
  StatusOr<VerifyResult> Record(const Observations& observations) {
    const TimePoint give_up_at = context_.clock.Now() + context_.write_timeout;
    for (Backoff backoff(20ms, 1s);;) {
      StatusOr<VerifyResult> recorded = context_.records.Record(observations, request_.limits);
      if (!NeedsLongTimeouts(recorded.status())) return recorded;
      if (context_.clock.Now() >= give_up_at)
        return StayedLocked(request_.catalog, context_.write_timeout);
      SleepFor(backoff.Next(), request_.limits.stop);
      AB_RETURN_IF_ERROR(request_.limits.Check(context_.clock.Now()));
    }
  }

  const FeedContext& context_;
  FeedSource& source_;
  const VerifyRequest& request_;
  WriteResult total_;
  bool may_have_missed_ = false;
};

}  // namespace

StatusOr<WriteResult> VerifyAndRecord(const FeedContext& context, FeedSource& source,
                                      VerifyRequest request) {
  // So many are recorded in one short transaction.
  constexpr size_t kBlobsAtOnce = 1000;
  constexpr int kMostRounds = 10;
  Verifier verifier(context, source, request);
  for (std::span<const BlobHint> left = request.blobs; !left.empty();) {
    const std::span<const BlobHint> next = left.first(std::min(left.size(), kBlobsAtOnce));
    left = left.subspan(next.size());
    std::vector<BlobHint> open(next.begin(), next.end());
    for (int round = 0; !open.empty(); ++round) {
      if (round == kMostRounds)
        return Unavailable(request.algorithm.Text(open.front().digest),
                           " keeps changing; send the event again");
      AB_ASSIGN_OR_RETURN(open, verifier.Round(std::move(open)));
    }
  }
  return verifier.Total();
}

}  // namespace artifact_bloom
