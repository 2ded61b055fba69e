#include "artifact_bloom/v1/collection.pb.h"
#include "server/calls/call.h"
#include "server/grpc/wire.h"

namespace artifact_bloom {
namespace {

// A collector names the blobs that it deletes, and a text key names none.
StatusOr<std::vector<Digest>> TakeBlobDigests(v1::DigestList& list) {
  AB_ASSIGN_OR_RETURN(const Subjects subjects, TakeSubjects(list));
  if (subjects.has_keys()) return InvalidArgument("a collection takes digests, and no text keys");
  return std::vector(subjects.digests().begin(), subjects.digests().end());
}

StatusOr<collection::Begin> ActionOf(v1::BeginCollectionRequest& request) {
  constexpr uint32_t kUsualBatch = 1000;
  constexpr uint32_t kLargestBatch = 10'000;
  if (request.batch_size() > kLargestBatch)
    return InvalidArgument("batch_size must be at most ", kLargestBatch);
  collection::Begin begin{.batch_size =
                              request.batch_size() == 0 ? kUsualBatch : request.batch_size()};
  AB_ASSIGN_OR_RETURN(begin.holder, HolderOf(request.holder()));
  AB_ASSIGN_OR_RETURN(begin.ttl, TtlOf(request.ttl_seconds(), 20s));
  if (request.has_other_renewals()) begin.other_renewals = request.other_renewals();
  return begin;
}

StatusOr<collection::Renew> ActionOf(v1::RenewCollectionRequest& /*request*/) {
  return collection::Renew();
}

StatusOr<collection::SendListing> ActionOf(v1::SendListingRequest& request) {
  using Kind = collection::SendListing::Kind;
  collection::SendListing listing{.part = request.part()};
  if (request.listing() == v1::LISTING_STORED) {
    listing.kind = Kind::kStored;
  } else if (request.listing() == v1::LISTING_REFERENCED_AGAIN) {
    listing.kind = Kind::kReferencedAgain;
  } else if (request.listing() != v1::LISTING_REFERENCED) {
    return InvalidArgument("the listing must be referenced, stored or referenced_again");
  }
  AB_ASSIGN_OR_RETURN(listing.digests, TakeBlobDigests(*request.mutable_digests()));
  return listing;
}

StatusOr<collection::Plan> ActionOf(v1::PlanRetirementRequest& request) {
  return collection::Plan{.referenced_count = request.referenced_count(),
                          .stored_count = request.stored_count(),
                          .force = request.force(),
                          .dry_run = request.dry_run()};
}

StatusOr<collection::RunBatch> ActionOf(v1::RunBatchRequest& request) {
  return collection::RunBatch{request.batch()};
}

StatusOr<collection::FinishBatch> ActionOf(v1::FinishBatchRequest& request) {
  AB_ASSIGN_OR_RETURN(std::vector<Digest> deleted, TakeBlobDigests(*request.mutable_deleted()));
  return collection::FinishBatch{request.batch(), std::move(deleted)};
}

StatusOr<collection::CheckLeases> ActionOf(v1::CheckLeasesRequest& /*request*/) {
  return collection::CheckLeases();
}

StatusOr<collection::Plan> ActionOf(v1::PlanDeletionRequest& request) {
  return collection::Plan{.referenced_count = request.referenced_count(),
                          .cleared_retirement = request.cleared_retirement(),
                          .force = request.force()};
}

StatusOr<collection::End> ActionOf(v1::EndCollectionRequest& /*request*/) {
  return collection::End();
}

v1::CollectionState StateOfRun(const RunReport& report) {
  v1::CollectionState state;
  SetRevision(report.head, state);
  state.set_batch_count(report.batch_count);
  state.set_garbage_count(report.garbage_count);
  state.set_old_claim_count(report.old_claim_count);
  state.set_retired(report.retired);
  state.set_revived(report.revived);
  state.set_deleted(report.deleted);
  state.set_cleared_retirement(report.cleared_retirement);
  state.set_awaited_leases(report.awaited_leases);
  state.set_wait_seconds(ToSeconds(report.wait));
  state.set_other_renewals(report.other_renewals);
  state.set_warning(report.warning);
  state.mutable_digests()->set_packed(std::string(AsPacked(report.to_delete)));
  return state;
}

template <typename Request>
MessageCall StepCall(const char* name, const char* http_path) {
  const auto begin = [](const MessageCall::Context& call, Request& request) -> Status {
    CollectionStep step{.catalog = request.catalog()};
    AB_ASSIGN_OR_RETURN(step.run_id, IdFromBytes("run_id", request.run_id()));
    if constexpr (requires { request.seen_version(); }) {
      AB_ASSIGN_OR_RETURN(step.seen, SeenRevision(request));
    }
    AB_ASSIGN_OR_RETURN(step.action, ActionOf(request));
    call.services.collections().Take(call.caller, std::move(step), call.limits,
                                     ReplyWith(call, StateOfRun));
    return OkStatus();
  };
  return MakeCall<Request>("artifact_bloom.v1.CollectionService", name, "POST", http_path, begin);
}

}  // namespace

std::vector<MessageCall> CollectionCalls() {
  return {StepCall<v1::BeginCollectionRequest>("BeginCollection", "collection/begin"),
          StepCall<v1::RenewCollectionRequest>("RenewCollection", "collection/renew"),
          StepCall<v1::SendListingRequest>("SendListing", "collection/send-listing"),
          StepCall<v1::PlanRetirementRequest>("PlanRetirement", "collection/plan-retirement"),
          StepCall<v1::RunBatchRequest>("RunBatch", "collection/run-batch"),
          StepCall<v1::FinishBatchRequest>("FinishBatch", "collection/finish-batch"),
          StepCall<v1::CheckLeasesRequest>("CheckLeases", "collection/check-leases"),
          StepCall<v1::PlanDeletionRequest>("PlanDeletion", "collection/plan-deletion"),
          StepCall<v1::EndCollectionRequest>("EndCollection", "collection/end")};
}

}  // namespace artifact_bloom
