#include "src/service/collection_service.h"

#include "src/service/write_access.h"
#include "src/util/log.h"

namespace artifact_bloom {
namespace {

template <typename... Actions>
bool IsOneOf(const CollectionStep& step) {
  return (std::holds_alternative<Actions>(step.action) || ...);
}

}  // namespace

void CollectionService::Take(const Caller& caller, CollectionStep step, const CallLimits& limits,
                             const Callback& done) {
  const std::string catalog = step.catalog = CatalogOrDefault(step.catalog);
  Status allowed = CheckMayWrite(options_, caller, catalog);
  if (const auto* listing = std::get_if<collection::SendListing>(&step.action);
      allowed.ok() && listing != nullptr) {
    allowed = caller.Charge(listing->digests.size());
  }
  if (!allowed.ok()) return done(allowed);

  const bool is_control = IsOneOf<collection::Begin, collection::Renew, collection::End>(step);
  auto work = [this, step = std::move(step), limits, done] { Work(step, limits, done); };
  is_control ? renewals_.Post(std::move(work)) : work_by_catalog_.Post(catalog, std::move(work));
}

void CollectionService::Work(const CollectionStep& step, const CallLimits& limits,
                             const Callback& done) {
  if (const Status is_wanted = limits.Check(clock_.Now()); !is_wanted.ok()) return done(is_wanted);
  const StatusOr<RunReport> report = store_->Take(step, options_.write_timeout, limits);
  if (!report.ok()) return done(report);

  if (IsOneOf<collection::End>(step) && report->retired + report->revived + report->deleted > 0) {
    LogInfo("catalog ", step.catalog, ": a collection retired ", WithCommas(report->retired),
            " digests, revived ", WithCommas(report->revived), " and deleted ",
            WithCommas(report->deleted));
  }
  const auto catalog = registry_.Find(step.catalog);
  const bool may_have_made_version =
      IsOneOf<collection::RunBatch>(step) && report->head != step.seen;
  if (catalog == nullptr || !may_have_made_version) return done(report);
  catalog->AwaitVisible([report, done] { done(report); });
}

}  // namespace artifact_bloom
