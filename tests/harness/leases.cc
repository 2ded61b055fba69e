#include "tests/harness/leases.h"

#include <absl/strings/str_replace.h>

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

std::string SqlToLetPass(std::string_view time) {
  return absl::StrReplaceAll(
      "UPDATE artifact_bloom.garbage SET retired_at = retired_at - $TIME;"
      "UPDATE artifact_bloom.collections SET grace_began_at = grace_began_at - $TIME;"
      "UPDATE artifact_bloom.collector_runs SET renewed_at = renewed_at - $TIME;"
      "UPDATE artifact_bloom.deletions "
      "SET finished_at = finished_at - $TIME, refuses_adds_until = refuses_adds_until - $TIME;",
      {{"$TIME", Cat("interval '", time, "'")}});
}

StatusOr<TestLease> TestLease::TryToOpen(const Api& api, double ttl_seconds) {
  v1::OpenLeaseRequest request;
  request.set_ttl_seconds(ttl_seconds);
  request.set_holder("a test");
  AB_ASSIGN_OR_RETURN(const v1::OpenLeaseResponse opened, api.Call(&LeaseStub::OpenLease, request));
  return TestLease{opened.lease_id(), RevisionOf(opened), opened.stamp()};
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

TestRun::TestRun(Observer observer) : observer_(std::move(observer)) {
  settings.set_ttl_seconds(300);
  settings.set_holder("a test");
  settings.set_fence(v1::FENCE_NONE);
  settings.set_grace_seconds(0);
  settings.set_force(true);
}

template <typename Request>
StatusOr<v1::CollectionState> TestRun::Call(
    const Api& api,
    grpc::Status (CollectionStub::*method)(grpc::ClientContext*, const Request&,
                                           v1::CollectionState*),
    Request request) {
  request.set_run_id(id_);
  if (observer_)
    observer_(
        [method, request](const Api& any) { any.Call(method, request).status().IgnoreError(); });
  return api.Call(method, request);
}

Status TestRun::Begin(const Api& api) {
  AB_ASSIGN_OR_RETURN(state_, Call(api, &CollectionStub::BeginCollection, settings));
  return state_.task() == v1::TASK_WATCH ? Unavailable("another run may be alive") : OkStatus();
}

Status TestRun::BeginAfterWatching(const Api& api) {
  if (Status begun = Begin(api); state_.task() != v1::TASK_WATCH) return begun;
  settings.set_other_renewals(state_.other_renewals());
  settings.set_watched_seconds(3600);
  return Begin(api);
}

Status TestRun::List(const Api& api, std::span<const Digest> referenced,
                     std::span<const Digest> stored) {
  v1::ContinueCollectionRequest listed;
  for (const auto& [listing, digests] :
       {std::pair(v1::LISTING_STORED, stored.first(settings.lists_store() ? stored.size() : 0)),
        {v1::LISTING_REFERENCED, referenced}}) {
    if (digests.empty()) continue;
    v1::SendListingRequest part;
    part.set_step(state_.step());
    part.set_listing(listing);
    *part.mutable_digests() = Packed(digests);
    AB_RETURN_IF_ERROR(Call(api, &CollectionStub::SendListing, part).status());
    listed.set_listed_count(listed.listed_count() + digests.size());
  }
  return Continue(api, listed);
}

Status TestRun::Continue(const Api& api, std::span<const Digest> deleted) {
  v1::ContinueCollectionRequest request;
  *request.mutable_deleted() = Packed(deleted);
  return Continue(api, request);
}

Status TestRun::Continue(const Api& api, v1::ContinueCollectionRequest request) {
  request.set_step(state_.step());
  request.set_seen_version(state_.catalog_version());
  request.set_seen_commit_id(state_.commit_id());
  AB_ASSIGN_OR_RETURN(state_, Call(api, &CollectionStub::ContinueCollection, request));
  return OkStatus();
}

Status TestRun::End(const Api& api, bool deletes_have_ended) {
  v1::EndCollectionRequest request;
  request.set_deletes_have_ended(deletes_have_ended);
  return Call(api, &CollectionStub::EndCollection, request).status();
}

std::vector<Digest> TestRun::Retire(const Api& api, std::span<const Digest> referenced,
                                    std::span<const Digest> stored) {
  stored_.assign(stored.begin(), stored.end());
  settings.set_lists_store(!stored.empty());
  ThrowUnlessOk(BeginAfterWatching(api));
  return Pass(api, referenced);
}

std::vector<Digest> TestRun::Claim(const Api& api, std::span<const Digest> referenced) {
  if (state_.task() == v1::TASK_PROCEED) ThrowUnlessOk(Continue(api));
  return Pass(api, referenced);
}

std::vector<Digest> TestRun::Pass(const Api& api, std::span<const Digest> referenced) {
  do {
    ThrowUnlessOk(List(api, referenced, stored_));
  } while (state_.task() == v1::TASK_LIST);
  return RunBatches(api);
}

std::vector<Digest> TestRun::Finish(const Api& api, std::span<const Digest> deleted) {
  ThrowUnlessOk(Continue(api, deleted));
  return RunBatches(api);
}

std::vector<Digest> TestRun::RunBatches(const Api& api) {
  while ((state_.task() == v1::TASK_PROCEED && state_.wait_seconds() == 0) ||
         state_.task() == v1::TASK_SHOW_LOST) {
    ThrowUnlessOk(Continue(api));
  }
  return Unpacked(state_.digests());
}

std::vector<Digest> CollectAllBut(const Api& api, std::span<const Digest> referenced) {
  TestRun run;
  std::vector<Digest> deleted;
  for (std::vector<Digest> claimed = run.Retire(api, referenced);
       run.state().task() != v1::TASK_DONE;) {
    deleted.insert(deleted.end(), claimed.begin(), claimed.end());
    claimed = claimed.empty() ? run.Claim(api, referenced) : run.Finish(api, claimed);
  }
  ThrowUnlessOk(run.End(api));
  return deleted;
}

}  // namespace artifact_bloom
