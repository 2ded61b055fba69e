#include "src/feed/sync.h"

#include "src/util/log.h"
#include "src/util/random.h"

namespace artifact_bloom {
namespace {

// An unmounted folder and a wrong address look just like a store that has lost all its blobs.
Status CheckMayBeEmpty(const CatalogHead& head, const FeedSource& source, const SourceScan& scan) {
  if (scan.unmatched > 0) {
    return FailedPrecondition(source.name(), " holds no blobs in a known layout, so nothing was ",
                              "changed; ", scan.unmatched_advice);
  }
  if (head.live_count == 0 && (!head.awaits_sync.value_or(true) || scan.is_surely_empty))
    return OkStatus();
  return FailedPrecondition(
      source.name(),
      " is empty or holds no blobs, so nothing was changed; check the address, the mount and the "
      "layout. If that is right, run 'artifact-bloom replace --catalog ",
      head.name, " --from /dev/null --force' once");
}

std::string OriginOf(const SyncJob::Request& request) {
  if (request.caller.empty()) return "a sync";
  return Cat(request.force ? "a forced sync by " : "a sync by ", request.caller);
}

StatusOr<SyncJob::Outcome> ListAndReplace(const FeedContext& context, const CatalogHead& head,
                                          ImportPlan plan, FeedSource& source, Duration event_grace,
                                          SyncJob& job) {
  constexpr size_t kStagedAtOnce = 16'384;
  const CallLimits limits{.stop = job.stop()};
  std::vector<Digest> unstaged;
  const auto stage = [&] {
    return context.writer.Stage(plan, std::exchange(unstaged, {}), limits);
  };
  const auto take = [&](const Digest& digest) {
    ++job.listed;
    unstaged.push_back(digest);
    return unstaged.size() < kStagedAtOnce ? OkStatus() : stage();
  };
  job.listed = 0;
  job.phase = SyncJob::Phase::kListing;
  AB_ASSIGN_OR_RETURN(SourceScan scan, source.List(head.algorithm, take, limits.stop));
  if (!unstaged.empty()) AB_RETURN_IF_ERROR(stage());
  if (job.listed == 0) {
    AB_RETURN_IF_ERROR(Because(Cause::kBlobsMissing, CheckMayBeEmpty(head, source, scan)));
    plan.force = true;
  }

  job.phase = SyncJob::Phase::kCommitting;
  SleepFor(event_grace, limits.stop);
  const ImportCommit commit{.staged_count = job.listed,
                            .lock_wait = context.write_timeout,
                            .origin = OriginOf(job.request())};
  AB_ASSIGN_OR_RETURN(WriteResult written, context.writer.Commit(plan, commit, limits));
  return SyncJob::Outcome{
      {job.listed, scan.skipped, written.added, written.removed, std::move(scan.layouts),
       scan.unmatched, std::move(scan.unmatched_advice)},
      written.revision,
      std::move(written.warning)};
}

StatusOr<SyncJob::Outcome> Attempt(const FeedContext& context, const std::string& catalog,
                                   FeedSource& source, Duration event_grace, SyncJob& job) {
  AB_ASSIGN_OR_RETURN(const CatalogState state, context.writer.ReadState(catalog));
  const ImportPlan plan{.catalog = catalog,
                        .id = SecretRandom() >> 1,
                        .mode = ImportMode::kReplace,
                        .base = BaseAt(state.head),
                        .dry_run = job.request().dry_run,
                        .force = job.request().force,
                        .catalog_identity = state.head.identity,
                        .most_removed_percent = context.options.most_removed_percent,
                        .in_parts = true};
  auto outcome = ListAndReplace(context, state.head, plan, source, event_grace, job);
  if (!outcome.ok()) context.writer.Discard(plan);
  return outcome;
}

}  // namespace

StatusOr<SyncJob::Outcome> SyncOnce(const FeedContext& context, const std::string& catalog,
                                    FeedSource& source, Duration event_grace, SyncJob& job) {
  auto outcome = Attempt(context, catalog, source, event_grace, job);
  if (!absl::IsAborted(outcome.status())) return outcome;
  LogMessage(LogLevel::kDebug, Cat("catalog ", catalog, ": listing again: ", outcome.status()));
  return Attempt(context, catalog, source, event_grace, job);
}

}  // namespace artifact_bloom
