#include "artifact_bloom/v1/collection.pb.h"
#include "server/calls/call.h"
#include "server/calls/wire.h"

namespace artifact_bloom {
namespace {

// Turns FENCE_FOLDER into "folder". It is empty for a value that is unspecified or unknown.
std::string ChoiceOf(int value, const std::string& name) {
  return value == 0 ? "" : ToLower(name.substr(name.find('_') + 1));
}

StatusOr<Duration> SecondsOf(const char* what, double seconds, Duration longest) {
  if (seconds >= 0 && seconds <= ToSeconds(longest))
    return std::chrono::ceil<std::chrono::milliseconds>(std::chrono::duration<double>(seconds));
  return InvalidArgument(what, " must be from 0s to ", FormatDuration(longest));
}

Status ReadTimes(const v1::BeginCollectionRequest& request, collection::Begin& begin) {
  constexpr Duration kWeek = 7 * 24h;
  const auto or_else = [](double given, Duration usual) {
    return given == 0 ? ToSeconds(usual) : given;
  };
  AB_ASSIGN_OR_RETURN(begin.ttl, SecondsOf("the ttl", or_else(request.ttl_seconds(), 20s), 5min));
  AB_ASSIGN_OR_RETURN(
      begin.longest_life,
      SecondsOf("a run's longest life", or_else(request.max_life_seconds(), 12h), kWeek));
  AB_ASSIGN_OR_RETURN(begin.watched,
                      SecondsOf("watched_seconds", request.watched_seconds(), Duration::max()));
  begin.grace = 24h;
  if (request.has_grace_seconds()) {
    AB_ASSIGN_OR_RETURN(begin.grace, SecondsOf("the grace", request.grace_seconds(), 3650 * 24h));
  }
  if (request.has_max_wait_seconds()) {
    // No run lives long enough to wait for more.
    const double seconds = std::min(request.max_wait_seconds(), ToSeconds(kWeek));
    AB_ASSIGN_OR_RETURN(begin.longest_wait, SecondsOf("the wait for leases", seconds, kWeek));
  }
  return OkStatus();
}

StatusOr<collection::Begin> ActionOf(v1::BeginCollectionRequest& request) {
  constexpr uint32_t kUsualBatch = 1000;
  constexpr uint32_t kLargestBatch = 10'000;
  collection::Begin begin{
      .fence = ChoiceOf(request.fence(), v1::Fence_Name(request.fence())),
      .lists_store = request.lists_store(),
      .is_dry_run = request.dry_run(),
      .force = request.force(),
      .may_adopt = request.adopt(),
      .takes_over = request.take_over(),
      .most_percent = request.has_max_removal_percent() ? request.max_removal_percent() : 50,
      .batch_size = request.batch_size() == 0 ? kUsualBatch : request.batch_size()};
  if (begin.fence.empty()) {
    return InvalidArgument(
        "the collector names no fence; upgrade it to this server's release, since an earlier one "
        "would delete without a grace");
  }
  if (request.fence() != v1::FENCE_NONE && !request.lists_store())
    return InvalidArgument("a collector that has a fence must list the store");
  if (begin.batch_size > kLargestBatch)
    return InvalidArgument("batch_size must be at most ", kLargestBatch);
  if (begin.most_percent > 100) return InvalidArgument("the share must be at most 100 percent");
  AB_ASSIGN_OR_RETURN(begin.holder, HolderOf(request.holder()));
  AB_RETURN_IF_ERROR(ReadTimes(request, begin));
  if (request.has_other_renewals()) begin.other_renewals = request.other_renewals();
  return begin;
}

StatusOr<collection::Renew> ActionOf(v1::RenewCollectionRequest& /*request*/) {
  return collection::Renew();
}

StatusOr<collection::SendListing> ActionOf(v1::SendListingRequest& request) {
  collection::SendListing part{
      .step = request.step(),
      .listing = ChoiceOf(request.listing(), v1::Listing_Name(request.listing())),
      .part = request.part(),
      .counts_known = request.counts_known()};
  if (part.listing.empty())
    return InvalidArgument("the listing must be referenced, stored or protected");
  return part;
}

StatusOr<collection::Continue> ActionOf(v1::ContinueCollectionRequest& request) {
  constexpr size_t kLargestMarker = 4096;
  if (request.marker().size() > kLargestMarker)
    return InvalidArgument("the marker has more than ", kLargestMarker, " bytes");
  collection::Continue done{
      .step = request.step(), .listed_count = request.listed_count(), .stops = request.stop()};
  AB_ASSIGN_OR_RETURN(done.seen, SeenRevision(request));
  if (request.has_marker()) done.marker = request.marker();
  return done;
}

StatusOr<collection::End> ActionOf(v1::EndCollectionRequest& request) {
  return collection::End{request.deletes_have_ended()};
}

StatusOr<Subjects> TakeDigestsOf(v1::SendListingRequest& request) {
  return TakeSubjects(*request.mutable_digests());
}

StatusOr<Subjects> TakeDigestsOf(v1::ContinueCollectionRequest& request) {
  return TakeSubjects(*request.mutable_deleted());
}

StatusOr<Subjects> TakeDigestsOf(const google::protobuf::Message& /*other*/) { return Subjects(); }

v1::CollectionState StateOfRun(const RunReport& report) {
  v1::CollectionState state;
  SetRevision(report.head, state);
  if (v1::Task task{}; v1::Task_Parse("TASK_" + absl::AsciiStrToUpper(report.task), &task))
    state.set_task(task);
  state.set_step(report.step);
  SetPacked(report.digests, report.algorithm, *state.mutable_digests());
  state.set_wait_seconds(ToSeconds(report.wait));
  state.set_other_renewals(report.other_renewals);
  state.set_marker(report.marker);
  state.set_has_unknown_predecessor(report.has_unknown_predecessor);
  state.set_known_count(report.known_count);
  state.set_batch(report.batch);
  state.set_batch_count(report.batch_count);
  state.set_retired(report.retired);
  state.set_revived(report.revived);
  state.set_deleted(report.deleted);
  state.set_missing(report.missing);
  state.set_lost(report.lost);
  state.set_failed(report.failed);
  state.set_old_claim_count(report.old_claims);
  state.set_held_claim_count(report.held_claims);
  state.set_uncatalogued(report.uncatalogued);
  state.set_unknown_references(report.unknown_references);
  state.set_awaited_leases(report.awaited_leases);
  state.set_waiting(report.waiting);
  state.set_warning(report.warning);
  return state;
}

template <typename Request>
MessageCall RunCall(const char* name, const char* http_path) {
  const auto begin = [](const MessageCall::Context& context, Request& request) -> Status {
    CollectionCall call{.catalog = request.catalog()};
    AB_ASSIGN_OR_RETURN(call.run_id, IdFromBytes("run_id", request.run_id()));
    AB_ASSIGN_OR_RETURN(call.action, ActionOf(request));
    AB_ASSIGN_OR_RETURN(call.digests, TakeDigestsOf(request));
    context.services.collections().Take(context.caller, std::move(call), context.limits,
                                        ReplyWith(context, StateOfRun));
    return OkStatus();
  };
  return MakeCall<Request>("artifact_bloom.v1.CollectionService", name, "POST", http_path,
                           Role::kWrite, begin);
}

}  // namespace

std::vector<MessageCall> CollectionCalls() {
  return {RunCall<v1::BeginCollectionRequest>("BeginCollection", "collection/begin"),
          RunCall<v1::RenewCollectionRequest>("RenewCollection", "collection/renew"),
          RunCall<v1::SendListingRequest>("SendListing", "collection/send-listing"),
          RunCall<v1::ContinueCollectionRequest>("ContinueCollection", "collection/continue"),
          RunCall<v1::EndCollectionRequest>("EndCollection", "collection/end")};
}

}  // namespace artifact_bloom
