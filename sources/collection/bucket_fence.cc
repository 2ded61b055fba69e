#include "sources/collection/bucket_fence.h"

#include <algorithm>

#include "sources/store/store_path.h"
#include "src/util/executor.h"

namespace artifact_bloom {
namespace {

// Collectors of different releases fence one another, so the life of a request must never grow.
constexpr std::chrono::seconds kRequestLife = 8s;
// For a request that the store has accepted and is still carrying out, and for its servers' clocks.
constexpr std::chrono::seconds kStoreMargin = 4s;

class BucketFence final : public Fence {
 public:
  BucketFence(BucketFolder& store, RunPermit& run, size_t concurrency)
      : store_(store), run_(run), concurrency_(concurrency) {}

  StatusOr<std::optional<std::string>> ReadMarker() override {
    const StatusOr<std::string> content =
        store_.Read(std::string(kMarkerName), kLargestMarker, run_.stop())();
    if (absl::IsNotFound(content.status())) return std::nullopt;
    AB_RETURN_IF_ERROR(WithContext(content.status(), "cannot read the store's marker"));
    return content->substr(0, kLargestMarker);
  }

  StatusOr<std::string> ShutOutEarlierRuns(bool has_unknown_predecessor) override {
    AB_RETURN_IF_ERROR(CheckThatRequestsExpire());
    if (has_unknown_predecessor) AB_RETURN_IF_ERROR(OutwaitSignedRequests());
    // A policy may forbid this question, and nothing depends on the answer.
    const StatusOr<HttpResponse> versioning = store_.Get("", "versioning=", {}, run_.stop());
    if (!versioning.ok() || !versioning->body.contains("<Status>Enabled</Status>")) return "";
    return "the bucket is versioned, so deleting frees no space until a lifecycle rule expires the "
           "old versions";
  }

  Status WriteMarker(const std::string& content) override {
    AB_ASSIGN_OR_RETURN(const std::vector<Status> outcomes,
                        SendAll({{.method = HttpRequest::Method::kPut,
                                  .key = std::string(kMarkerName),
                                  .body = content}}));
    return WithContext(outcomes.front(), "cannot write the store's marker");
  }

  // The deletes go singly, since the body of a batch may arrive long after its signature was
  // checked.
  StatusOr<std::vector<Status>> Delete(std::span<const std::string> paths) override {
    std::vector<S3Bucket::Expiring> requests;
    for (const std::string& path : paths) requests.push_back({HttpRequest::Method::kDelete, path});
    return SendAll(requests);
  }

 private:
  // A request that got no clear answer may still be on its way. So it is outwaited before it is
  // sent again, or else it could take effect after its twin has ended the claim.
  StatusOr<std::vector<Status>> SendAll(const std::vector<S3Bucket::Expiring>& requests) {
    constexpr int kRounds = 3;
    std::vector<Status> outcomes(requests.size(), Cancelled("it was not sent"));
    for (int round = 0; round < kRounds && !std::ranges::all_of(outcomes, &Status::ok); ++round) {
      ForEachInParallel(requests.size(), concurrency_, [&](size_t i) {
        if (!outcomes[i].ok()) outcomes[i] = Send(requests[i]);
      });
      if (std::ranges::any_of(outcomes, absl::IsUnavailable))
        AB_RETURN_IF_ERROR(OutwaitSignedRequests());
    }
    return outcomes;
  }

  // UNAVAILABLE if the request may yet take effect.
  Status Send(S3Bucket::Expiring request) {
    AB_RETURN_IF_ERROR(run_.CheckMayDelete());
    AB_ASSIGN_OR_RETURN(request.signed_at, SigningTime());
    request.life = kRequestLife;
    const bool is_delete = request.method == HttpRequest::Method::kDelete;
    // It is not cut off if the user stops the run, since its outcome would then be unknown.
    AB_ASSIGN_OR_RETURN(const HttpResponse response, store_.Send(std::move(request), {}));
    const bool is_gone = is_delete && response.status == 404 && response.body.contains("NoSuchKey");
    return response.status / 100 == 2 || is_gone ? OkStatus() : store_.Refusal(response);
  }

  // A recent time on the store's clock, after which the run was still the catalog's newest.
  StatusOr<absl::Time> SigningTime() {
    const MutexLock lock(mutex_);
    const TimePoint now = Clock::Real().Now();
    if (now - signing_time_read_at_ > kRequestLife / 4) {
      AB_ASSIGN_OR_RETURN(const absl::Time time, ReadStoreClock());
      AB_RETURN_IF_ERROR(run_.Renew());
      signing_time_ = time;
      signing_time_read_at_ = now;
    }
    return signing_time_;
  }

  StatusOr<absl::Time> ReadStoreClock() {
    AB_ASSIGN_OR_RETURN(
        const HttpResponse response,
        store_.Get(store_.prefix() + std::string(kMarkerName), "", {}, run_.stop()));
    if (response.date_unix_s < 0)
      return FailedPrecondition(
          "the store's answers have no Date, so no delete can be made to expire");
    return absl::FromUnixSeconds(response.date_unix_s);
  }

  // Returns once every request that was signed before this call has expired.
  Status OutwaitSignedRequests() {
    AB_ASSIGN_OR_RETURN(const absl::Time began, ReadStoreClock());
    while (SleepFor(500ms, run_.stop())) {
      AB_ASSIGN_OR_RETURN(const absl::Time now, ReadStoreClock());
      if (now > began + absl::FromChrono(kRequestLife + kStoreMargin)) return OkStatus();
    }
    return Cancelled("the wait for the store's clock was stopped");
  }

  // Sends a delete that has only just expired, for a key that no store has.
  Status CheckThatRequestsExpire() {
    AB_ASSIGN_OR_RETURN(const absl::Time now, ReadStoreClock());
    const S3Bucket::Expiring expired{
        HttpRequest::Method::kDelete, Cat(kRunFolderPrefix, ToHex(run_.id())),
        now - absl::FromChrono(kRequestLife + kStoreMargin), kRequestLife};
    AB_ASSIGN_OR_RETURN(const HttpResponse response, store_.Send(expired, run_.stop()));
    if (response.may_pass()) return store_.Refusal(response);
    if (response.status / 100 == 4 && response.status != 404) return OkStatus();
    return FailedPrecondition(
        "the store accepts a delete whose signature has expired, so it cannot stop a late one; "
        "collect it with --stored-command and --delete-command instead");
  }

  BucketFolder& store_;
  RunPermit& run_;
  const size_t concurrency_;
  Mutex mutex_;
  absl::Time signing_time_ ABSL_GUARDED_BY(mutex_);
  TimePoint signing_time_read_at_ ABSL_GUARDED_BY(mutex_) = kLongAgo;
};

}  // namespace

std::unique_ptr<Fence> OpenBucketFence(BucketFolder& store, RunPermit& run, size_t concurrency) {
  return std::make_unique<BucketFence>(store, run, concurrency);
}

}  // namespace artifact_bloom
