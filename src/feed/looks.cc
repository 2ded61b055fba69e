#include "src/feed/looks.h"

#include <algorithm>

namespace artifact_bloom {
namespace {

class Looker {
 public:
  Looker(const FeedContext& context, FeedSource& source, const LookRequest& request)
      : context_(context), source_(source), request_(request) {}

  // Returns the blobs that need another look.
  StatusOr<std::vector<BlobHint>> Round(std::vector<BlobHint> blobs) {
    AB_ASSIGN_OR_RETURN(const Looks looks, Look(blobs));
    const StatusOr<LookResult> recorded = Record(looks);
    // What was written since the head is pruned already, so it is all in doubt.
    if (absl::IsOutOfRange(recorded.status())) return blobs;
    AB_RETURN_IF_ERROR(recorded.status());
    const WriteResult& written = recorded->written;
    total_ = {written.revision, total_.added + written.added, total_.removed + written.removed};
    std::erase_if(blobs, [&](const BlobHint& blob) {
      return std::ranges::count(recorded->doubted, blob.digest) == 0;
    });
    return blobs;
  }

  StatusOr<WriteResult> Total() const {
    if (!may_have_missed_) return total_;
    return Unavailable("no sync has shown yet where the blobs are; send the event again");
  }

 private:
  StatusOr<Looks> Look(std::span<const BlobHint> blobs) {
    AB_RETURN_IF_ERROR(request_.limits.Check(context_.clock.Now()));
    AB_ASSIGN_OR_RETURN(CatalogState state, context_.writer.ReadState(request_.catalog));
    // After the head: a sync that ends in between makes these looks doubted.
    const StatusOr<FeedState> feed = context_.ledger.Read(request_.catalog, request_.limits);
    if (absl::IsNotFound(feed.status())) return Unavailable(feed.status(), " yet; try again");
    AB_RETURN_IF_ERROR(feed.status());
    AB_ASSIGN_OR_RETURN(const std::vector<uint8_t> found,
                        source_.Look(blobs, feed->last_sync.layouts, request_.limits));
    Looks looks{.before = std::move(state.head), .may_commit = request_.may_commit};
    for (size_t i = 0; i < blobs.size(); ++i) {
      (found[i] != 0 ? looks.present : looks.absent).push_back(blobs[i].digest);
      // It is recorded as absent even so, since the listing may have seen it before it went.
      if (found[i] == 0 && blobs[i].paths.empty() && feed->sync_count == 0) may_have_missed_ = true;
    }
    return looks;
  }

  // While the catalog is locked, it holds a connection only now and then.
  StatusOr<LookResult> Record(const Looks& looks) {
    const TimePoint give_up_at = context_.clock.Now() + context_.write_timeout;
    for (Backoff backoff(20ms, 1s);;) {
      StatusOr<LookResult> recorded = context_.ledger.Record(looks, request_.limits);
      if (!NeedsPatience(recorded.status())) return recorded;
      if (context_.clock.Now() >= give_up_at)
        return StayedLocked(request_.catalog, context_.write_timeout);
      SleepFor(backoff.Next(), request_.limits.stop);
      AB_RETURN_IF_ERROR(request_.limits.Check(context_.clock.Now()));
    }
  }

  const FeedContext& context_;
  FeedSource& source_;
  const LookRequest& request_;
  WriteResult total_;
  bool may_have_missed_ = false;
};

}  // namespace

StatusOr<WriteResult> LookAndRecord(const FeedContext& context, FeedSource& source,
                                    LookRequest request) {
  // So many are recorded in one brief transaction.
  constexpr size_t kBlobsAtOnce = 1000;
  constexpr int kMostRounds = 10;
  Looker looker(context, source, request);
  for (std::span<const BlobHint> left = request.blobs; !left.empty();) {
    const std::span<const BlobHint> next = left.first(std::min(left.size(), kBlobsAtOnce));
    left = left.subspan(next.size());
    std::vector<BlobHint> open(next.begin(), next.end());
    for (int round = 0; !open.empty(); ++round) {
      if (round == kMostRounds)
        return Unavailable(open.front().digest.Text(), " keeps changing; send the event again");
      AB_ASSIGN_OR_RETURN(open, looker.Round(std::move(open)));
    }
  }
  return looker.Total();
}

}  // namespace artifact_bloom
