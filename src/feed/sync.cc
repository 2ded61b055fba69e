#include "src/feed/sync.h"

#include "src/util/random.h"

namespace artifact_bloom {
namespace {

StatusOr<SyncResult> ListAndReplace(const FeedContext& context, const CatalogHead& head,
                                    ImportPlan plan, FeedSource& source, const CallLimits& limits) {
  constexpr size_t kStagedAtOnce = 16'384;
  SyncResult result;
  std::vector<Digest> unstaged;
  const auto stage = [&] {
    return context.writer.Stage(plan, std::exchange(unstaged, {}), limits);
  };
  const auto take = [&](const Digest& digest) {
    ++result.listed;
    unstaged.push_back(digest);
    return unstaged.size() < kStagedAtOnce ? OkStatus() : stage();
  };
  AB_ASSIGN_OR_RETURN(SourceScan scan, source.List(take, limits.stop));
  if (!unstaged.empty()) AB_RETURN_IF_ERROR(stage());

  if (result.listed == 0) {
    if (head.live_count > 0 || (head.awaits_sync.value_or(true) && !scan.is_surely_empty)) {
      return FailedPrecondition(
          source.name(),
          " is empty or holds no blobs, so nothing was changed; check the address and the mount. "
          "If that is right, run 'artifact-bloom replace --catalog ",
          head.name, " --from /dev/null --force' once");
    }
    plan.force = true;
  }
  AB_ASSIGN_OR_RETURN(const WriteResult written,
                      context.writer.Commit(plan, {result.listed, context.write_timeout}, limits));
  return SyncResult{result.listed, scan.skipped, written.added, written.removed,
                    std::move(scan.layouts)};
}

}  // namespace

StatusOr<SyncResult> SyncOnce(const FeedContext& context, const std::string& catalog,
                              FeedSource& source, const std::stop_token& stop) {
  AB_ASSIGN_OR_RETURN(const CatalogState state, context.writer.ReadState(catalog));
  const ImportPlan plan{.catalog = catalog,
                        .id = SecretRandom() >> 1,
                        .mode = ImportMode::kReplace,
                        .base = BaseAt(state.head),
                        .catalog_id = state.head.id,
                        .most_removed_percent = context.options.most_removed_percent};
  StatusOr<SyncResult> result = ListAndReplace(context, state.head, plan, source, {.stop = stop});
  if (!result.ok()) context.writer.Discard(plan);
  return result;
}

}  // namespace artifact_bloom
