#include "src/service/admin/catalog_service.h"

#include <utility>

#include "src/service/admission.h"
#include "src/util/log.h"

namespace artifact_bloom {
namespace {

// The gravest one, or empty.
std::string ProblemOf(const CollectionCounts& collection) {
  if (collection.lost > 0) {
    return Cat(WithCommas(collection.lost),
               " blobs are lost: something refers to them, and the store lacks them; a collection "
               "prints their digests, and uploading them again mends that");
  }
  if (collection.claims_held_for > 0s) {
    return Cat(
        "a collector fell silent while it was deleting, so its digests stay claimed and "
        "cannot be added for up to ",
        FormatDuration(std::chrono::ceil<std::chrono::minutes>(collection.claims_held_for)),
        "; once none of its deletes can be running, collect with --take-over");
  }
  if (collection.claimed > 0 && !collection.collector) {
    return Cat("a collector left ", WithCommas(collection.claimed),
               " digests claimed, and they cannot be added until a collection finishes them");
  }
  if (collection.phase == "deleting" && collection.task_age > 1min) {
    return Cat("a collector has been deleting one batch for ", collection.task_age / 1s,
               "s, and its digests cannot be added meanwhile");
  }
  return collection.refusal.empty() ? "" : "the last collection was refused: " + collection.refusal;
}

}  // namespace

std::string CatalogReport::Problem() const {
  if (attachment && !attachment->problem.empty()) return attachment->problem;
  if (feed && !feed->state.problem.empty()) return feed->state.problem;
  if (feed && feed->is_refusing_events) {
    return "events were refused because of their token, so the catalog may trail its store; give "
           "the store a write token for this catalog";
  }
  if (has_abandoned_feed()) {
    return Cat(
        "no server syncs this catalog any longer; give one its feed again, or end that with "
        "'artifact-bloom catalog end-feed ",
        serving.head.name, "'");
  }
  if (!feed && feed_summary && !feed_summary->problem.empty()) return feed_summary->problem;
  if (serving.is_restored) return Cat(MayNameDeletedBlobs(serving.head.name));
  if (std::string problem = ProblemOf(collection); serving.problem.ok() && !problem.empty())
    return problem;
  return Cat(!feed && serving.head.awaits_sync.value_or(false) ? AwaitsFirstSync(serving.head.name)
                                                               : serving.problem);
}

CatalogService::CatalogService(const ServiceOptions& options, Registry& registry,
                               const AttachmentKeeper& attachments, const FeedService& feeds,
                               CatalogAdmin& admin, Threads& threads, const Clock& clock)
    : options_(options),
      registry_(registry),
      attachments_(attachments),
      feeds_(feeds),
      admin_(admin),
      housekeeper_(options, admin, registry, clock),
      commits_(threads.long_writes),
      monitor_(admin, registry) {}

void CatalogService::Create(const Caller& caller, const CreateCommand& command,
                            const Callback<Creation>& done) {
  if (const Status allowed = CheckMayManage(caller, command.catalog); !allowed.ok())
    return done(allowed);
  commits_.Post(command.catalog, [=, this] {
    const StatusOr<bool> is_new = admin_.Create(command.catalog, command.settings, command.limits);
    if (!is_new.ok()) return done(is_new.status());
    if (*is_new) LogInfo("created catalog ", command.catalog);
    registry_.Refresh(command.catalog, [this, is_new, done](const StatusOr<Found>& found) {
      found.ok() ? done(Creation{*is_new, ReportOf(*found)})
                 : done(Because(Cause::kMayHaveCommitted, found.status()));
    });
  });
}

void CatalogService::Drop(const Caller& caller, const DropCommand& command,
                          const Callback<uint64_t>& done) {
  if (const Status allowed = CheckMayManage(caller, command.catalog); !allowed.ok())
    return done(allowed);
  if (feeds_.Report(command.catalog))
    return done(FailedPrecondition("this server would make catalog ", command.catalog,
                                   " again; remove its --sync first"));
  commits_.Post(command.catalog, [=, this] {
    const StatusOr<uint64_t> held = admin_.Drop(
        command.catalog, command.force, options_.write_timeout, command.limits, caller.Describe());
    if (HasCause(held.status(), Cause::kLocked))
      return done(StayedLocked(command.catalog, options_.write_timeout));
    if (!held.ok()) return done(held);
    LogInfo(caller.Describe(), " dropped catalog ", command.catalog, ", with ", WithCommas(*held),
            " digests");
    housekeeper_.PruneSoon();
    registry_.Refresh(command.catalog,
                      [held, done](const StatusOr<Found>& /*gone*/) { done(held); });
  });
}

void CatalogService::EndFeed(const Caller& caller, const std::string& catalog,
                             const CallLimits& limits, const Callback<bool>& done) {
  if (const Status allowed = CheckMayManage(caller, catalog); !allowed.ok()) return done(allowed);
  if (feeds_.Report(catalog)) {
    return done(FailedPrecondition("this server feeds catalog ", catalog,
                                   "; remove its --sync, or its table in --config, first"));
  }
  commits_.Post(catalog, [=, this] {
    const StatusOr<bool> was_fed = admin_.EndFeed(catalog, limits);
    if (!was_fed.value_or(false)) return done(was_fed);
    LogInfo(caller.Describe(), " ended the feed of catalog ", catalog);
    registry_.Refresh(catalog, [done](const StatusOr<Found>& /*now*/) { done(true); });
  });
}

void CatalogService::Rebuild(const Caller& caller, const std::string& catalog,
                             const Callback<CatalogReport>& done) {
  WithCatalog(registry_, caller, catalog, Role::kWrite, done, [this, done](const Found& found) {
    found->Rebuild([this, found, done](const Status& rebuilt) {
      if (!rebuilt.ok()) return done(rebuilt);
      // The coordinator updates its report only after it has published the filter, so this waits
      // for the next poll.
      found->AwaitVisible([this, found, done] { done(ReportOf(found)); });
    });
  });
}

void CatalogService::GetStatus(const Caller& caller, const std::string& catalog,
                               const Callback<ServerReport>& done) {
  if (catalog.empty()) return monitor_.Refresh([=, this] { done(ReportAll(caller)); });
  WithCatalog(registry_, caller, catalog, Role::kRead, done, [=, this](const Found& found) {
    monitor_.Refresh([=, this] {
      done(ServerReport{
          registry_.database_status().ok(), {ReportOf(found)}, DatabaseSizeFor(caller)});
    });
  });
}

ServerReport CatalogService::ReportAll(const Caller& caller) const {
  ServerReport report{registry_.database_status().ok(), {}, DatabaseSizeFor(caller)};
  const auto catalogs = registry_.catalogs();
  for (const auto& [name, catalog] : *catalogs) {
    if (caller.Permit(name, Role::kRead).ok()) report.catalogs.push_back(ReportOf(catalog));
  }
  return report;
}

Status CatalogService::CheckMayManage(const Caller& caller, const std::string& catalog) const {
  AB_RETURN_IF_ERROR(caller.Permit(catalog, Role::kAdmin));
  AB_RETURN_IF_ERROR(CheckCatalogName(catalog));
  AB_RETURN_IF_ERROR(CheckWritable(options_));
  return caller.Charge(1);
}

// The size would tell one tenant how much the others store.
uint64_t CatalogService::DatabaseSizeFor(const Caller& caller) const {
  const auto catalogs = registry_.catalogs();
  const bool may_read_all = std::ranges::all_of(
      *catalogs, [&](const auto& entry) { return caller.Permit(entry.first, Role::kRead).ok(); });
  return may_read_all ? monitor_.size_bytes() : 0;
}

CatalogReport CatalogService::ReportOf(const Found& catalog) const {
  return {catalog->Report(),
          {catalog, &catalog->counters()},
          attachments_.Report(catalog->name()),
          housekeeper_.LongLockOf(catalog->name()),
          feeds_.Report(catalog->name()),
          monitor_.CountsOf(catalog->name()),
          monitor_.FeedOf(catalog->name())};
}

}  // namespace artifact_bloom
