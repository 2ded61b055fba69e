#include "src/service/collection/collection_service.h"

#include "src/service/admission.h"
#include "src/util/log.h"

namespace artifact_bloom {
namespace {

template <typename... Actions>
bool IsOneOf(const CollectionCall& call) {
  return (std::holds_alternative<Actions>(call.action) || ...);
}

// A guard's refusal comes in a report, so that the database can commit what the run did before it.
StatusOr<RunReport> WithRefusalAsError(RunReport report) {
  if (report.refusal.empty()) return report;
  return FailedPrecondition(report.refusal,
                            report.revived == 0 ? "" : Cat(" (it revived ", report.revived, ")"));
}

}  // namespace

void CollectionService::Take(const Caller& caller, CollectionCall call, const CallLimits& limits,
                             const Callback& done) {
  const std::string catalog = call.catalog = CatalogOrDefault(call.catalog);
  Status allowed = CheckMayWrite(options_, caller, catalog, Role::kWrite);
  // A collector names the blobs that it deletes, and a text key names none.
  if (call.digests.has_keys())
    allowed.Update(InvalidArgument("a collection takes digests, and no text keys"));
  if (!allowed.ok()) return done(allowed);
  registry_.Discover(catalog, [=, this, call = std::move(call)](const auto& found) mutable {
    found.ok() ? Queue(caller, **found, std::move(call), limits, done) : done(found.status());
  });
}

void CollectionService::Queue(const Caller& caller, const Coordinator& catalog, CollectionCall call,
                              const CallLimits& limits, const Callback& done) {
  const Algorithm algorithm = catalog.algorithm();
  Status allowed = IsOneOf<collection::SendListing>(call)
                       ? caller.Charge(call.digests.size(algorithm))
                       : OkStatus();
  if (allowed.ok()) allowed = call.digests.Resolve(algorithm, catalog.normalization());
  if (!allowed.ok()) return done(allowed);
  const bool is_control = IsOneOf<collection::Begin, collection::Renew, collection::End>(call);
  auto work = [=, this, call = std::move(call)] { Work(call, algorithm, limits, done); };
  is_control ? renewals_.Post(catalog.name() + " runs", std::move(work))
             : work_by_catalog_.Post(catalog.name(), std::move(work));
}

void CollectionService::Work(const CollectionCall& call, Algorithm algorithm,
                             const CallLimits& limits, const Callback& done) {
  if (const Status is_wanted = limits.Check(clock_.Now()); !is_wanted.ok()) return done(is_wanted);
  StatusOr<RunReport> report = store_->Take(call, options_.write_timeout, limits);
  if (!report.ok()) return done(report);
  report->algorithm = algorithm;

  if (IsOneOf<collection::End>(call) &&
      report->retired + report->revived + report->deleted + report->missing > 0) {
    LogInfo("catalog ", call.catalog, ": a collection retired ", WithCommas(report->retired),
            " digests, revived ", WithCommas(report->revived), ", deleted ",
            WithCommas(report->deleted), " and found ", WithCommas(report->missing), " missing");
  }
  if (!report->refusal.empty())
    LogWarning("catalog ", call.catalog, ": a collection was refused: ", report->refusal);
  // The last step may have noticed a restore, or have ended its effect, without a new version.
  const auto* step = std::get_if<collection::Continue>(&call.action);
  const auto catalog = registry_.Find(call.catalog);
  if (catalog == nullptr || step == nullptr ||
      (report->head == step->seen && report->task != "done")) {
    return done(WithRefusalAsError(*report));
  }
  catalog->AwaitVisible([report, done] { done(WithRefusalAsError(*report)); });
}

}  // namespace artifact_bloom
