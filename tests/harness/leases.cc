#include "tests/harness/leases.h"

namespace artifact_bloom {
namespace {

template <typename Request>
Request NamingTheLease(const TestLease& lease) {
  Request request;
  request.set_lease_id(lease.id);
  if constexpr (requires { request.seen_version(); }) {
    request.set_seen_version(lease.seen.version);
    request.set_seen_commit_id(std::string(AsText(lease.seen.commit_id)));
  }
  return request;
}

void ThrowUnlessOk(const Status& status) {
  if (!status.ok()) throw std::runtime_error(status.ToString());
}

}  // namespace

std::string NewIdBytes() { return std::string(AsText(NewRandomId())); }

v1::DigestList Packed(std::span<const Digest> digests) {
  v1::DigestList list;
  list.set_packed(std::string(AsPacked(digests)));
  return list;
}

std::vector<Digest> Unpacked(const v1::DigestList& list) {
  const std::span<const Digest> digests = AsDigests(list.packed());
  return {digests.begin(), digests.end()};
}

TestLease TestLease::Open(const Api& api, double ttl_seconds) {
  v1::OpenLeaseRequest request;
  request.set_ttl_seconds(ttl_seconds);
  request.set_holder("a test");
  const v1::OpenLeaseResponse opened = api.Call(&LeaseStub::OpenLease, request).value();
  return {opened.lease_id(), RevisionOf(opened), opened.stamp()};
}

v1::Consistency TestLease::consistency() const {
  v1::Consistency leased = AtLeast(seen.version, seen.commit_id);
  leased.set_leased(true);
  return leased;
}

StatusOr<Answers> TestLease::Ask(const Api& api, std::span<const Digest> digests) {
  AB_ASSIGN_OR_RETURN(Answers answers, api.Ask(digests, consistency()));
  seen = answers.revision;
  return answers;
}

v1::AddUnderLeaseRequest TestLease::AddRequest(std::span<const Digest> digests) const {
  auto request = NamingTheLease<v1::AddUnderLeaseRequest>(*this);
  *request.mutable_digests() = Packed(digests);
  request.set_stamp(stamp);
  request.set_write_id(NewIdBytes());
  return request;
}

StatusOr<v1::AddUnderLeaseResponse> TestLease::Add(const Api& api,
                                                   const v1::AddUnderLeaseRequest& request) {
  AB_ASSIGN_OR_RETURN(v1::AddUnderLeaseResponse added,
                      api.Call(&LeaseStub::AddUnderLease, request));
  seen = std::max(seen, RevisionOf(added));
  stamp = std::max(stamp, added.stamp());
  return added;
}

Status TestLease::Renew(const Api& api) const {
  return api.Call(&LeaseStub::RenewLease, NamingTheLease<v1::RenewLeaseRequest>(*this)).status();
}

Status TestLease::Close(const Api& api) const {
  return api.Call(&LeaseStub::CloseLease, NamingTheLease<v1::CloseLeaseRequest>(*this)).status();
}

Status TestLease::Revoke(const Api& api) const {
  return api.Call(&LeaseStub::RevokeLeases, NamingTheLease<v1::RevokeLeasesRequest>(*this))
      .status();
}

template <typename Request>
Status TestRun::Take(const Api& api,
                     grpc::Status (CollectionStub::*method)(grpc::ClientContext*, const Request&,
                                                            v1::CollectionState*),
                     Request request) {
  request.set_run_id(id_);
  constexpr bool kConfirms = requires { request.seen_version(); };
  if constexpr (kConfirms) {
    request.set_seen_version(state_.catalog_version());
    request.set_seen_commit_id(state_.commit_id());
  }
  if (observer_)
    observer_(
        [method, request](const Api& any) { any.Call(method, request).status().IgnoreError(); });
  AB_ASSIGN_OR_RETURN(v1::CollectionState next, api.Call(method, request));
  if (!std::is_same_v<Request, v1::SendListingRequest>) state_ = std::move(next);
  return OkStatus();
}

Status TestRun::Begin(const Api& api, double ttl_seconds) {
  v1::BeginCollectionRequest request;
  request.set_ttl_seconds(ttl_seconds);
  request.set_holder("a test");
  AB_RETURN_IF_ERROR(Take(api, &CollectionStub::BeginCollection, request));
  return state_.wait_seconds() == 0 ? OkStatus() : Unavailable("another run is exclusive");
}

Status TestRun::SendListing(const Api& api, v1::Listing listing, std::span<const Digest> digests) {
  if (digests.empty()) return OkStatus();
  v1::SendListingRequest request;
  request.set_listing(listing);
  *request.mutable_digests() = Packed(digests);
  return Take(api, &CollectionStub::SendListing, request);
}

Status TestRun::PlanRetirement(const Api& api, std::span<const Digest> referenced,
                               std::span<const Digest> stored) {
  AB_RETURN_IF_ERROR(SendListing(api, v1::LISTING_REFERENCED, referenced));
  AB_RETURN_IF_ERROR(SendListing(api, v1::LISTING_STORED, stored));
  v1::PlanRetirementRequest request;
  request.set_referenced_count(referenced.size());
  request.set_stored_count(stored.size());
  request.set_force(true);
  return Take(api, &CollectionStub::PlanRetirement, request);
}

StatusOr<std::vector<Digest>> TestRun::RunBatch(const Api& api) {
  v1::RunBatchRequest request;
  request.set_batch(next_batch_++);
  AB_RETURN_IF_ERROR(Take(api, &CollectionStub::RunBatch, request));
  return Unpacked(state_.digests());
}

Status TestRun::FinishBatch(const Api& api, std::span<const Digest> deleted) {
  v1::FinishBatchRequest request;
  request.set_batch(next_batch_ - 1);
  *request.mutable_deleted() = Packed(deleted);
  return Take(api, &CollectionStub::FinishBatch, request);
}

StatusOr<uint64_t> TestRun::CheckLeases(const Api& api) {
  AB_RETURN_IF_ERROR(Take(api, &CollectionStub::CheckLeases));
  return state_.awaited_leases();
}

Status TestRun::PlanDeletion(const Api& api, std::span<const Digest> referenced) {
  v1::PlanDeletionRequest request;
  request.set_cleared_retirement(state_.cleared_retirement());
  request.set_referenced_count(referenced.size());
  request.set_force(true);
  AB_RETURN_IF_ERROR(SendListing(api, v1::LISTING_REFERENCED_AGAIN, referenced));
  return Take(api, &CollectionStub::PlanDeletion, request);
}

Status TestRun::End(const Api& api) { return Take(api, &CollectionStub::EndCollection); }

std::vector<Digest> TestRun::Retire(const Api& api, std::span<const Digest> referenced,
                                    std::span<const Digest> stored) {
  ThrowUnlessOk(Begin(api));
  ThrowUnlessOk(PlanRetirement(api, referenced, stored));
  return RunBatches(api);
}

std::vector<Digest> TestRun::Claim(const Api& api, std::span<const Digest> referenced) {
  ThrowUnlessOk(CheckLeases(api).status());
  ThrowUnlessOk(PlanDeletion(api, referenced));
  return RunBatches(api);
}

std::vector<Digest> TestRun::RunBatches(const Api& api) {
  std::vector<Digest> claimed;
  while (has_batches()) std::ranges::copy(RunBatch(api).value(), std::back_inserter(claimed));
  return claimed;
}

std::vector<Digest> CollectAllBut(const Api& api, std::span<const Digest> referenced) {
  TestRun run;
  run.Retire(api, referenced);
  std::vector<Digest> claimed = run.Claim(api, referenced);
  if (!claimed.empty()) ThrowUnlessOk(run.FinishBatch(api, claimed));
  ThrowUnlessOk(run.End(api));
  return claimed;
}

}  // namespace artifact_bloom
