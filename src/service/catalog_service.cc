#include "src/service/catalog_service.h"

#include <utility>

#include "src/service/write_access.h"
#include "src/util/log.h"
#include "src/util/random.h"

namespace artifact_bloom {
namespace {

// Requires that keys are hashed.
std::optional<WriteId> WriteIdOf(const UpdateCommand& command) {
  if (!command.write_id) return std::nullopt;
  Sha256 content;
  content.Update(Cat("update ", command.add.size(), " "));
  if (command.lease)
    content.Update(Cat("under ", ToHex(command.lease->lease_id), " ", command.lease->stamp, " "));
  content.Update(AsPacked(command.add.digests()));
  content.Update(AsPacked(command.remove.digests()));
  return WriteId{*command.write_id, content.Finish()};
}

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
                               CatalogWriter& writer, CatalogAdmin& admin, RequestBudget& budget,
                               WriteThreads& threads, const Clock& clock)
    : options_(options),
      registry_(registry),
      attachments_(attachments),
      feeds_(feeds),
      writer_(writer),
      admin_(admin),
      clock_(clock),
      housekeeper_(options, admin, registry, clock),
      updates_(options, writer, clock),
      commits_(threads.long_transactions),
      imports_{options_, clock, writer, updates_, budget, staging_, commits_},
      monitor_(admin, registry) {}

CatalogService::~CatalogService() { staging_.Join(); }

template <typename Fail, typename Then>
void CatalogService::WithCatalog(const Caller& caller, const std::string& name, Role role,
                                 Fail fail, Then then) {
  const std::string catalog = CatalogOrDefault(name);
  if (const Status permitted = caller.Permit(catalog, role); !permitted.ok())
    return fail(permitted);
  registry_.Discover(catalog, [fail = std::move(fail),
                               then = std::move(then)](const StatusOr<Found>& found) mutable {
    found.ok() ? then(*found) : fail(found.status());
  });
}

void CatalogService::Create(const Caller& caller, const CreateCommand& command,
                            const Callback<Creation>& done) {
  if (const Status allowed = CheckMayManage(caller, command.catalog); !allowed.ok())
    return done(allowed);
  commits_.Post(command.catalog, [=, this] {
    const StatusOr<bool> is_new =
        admin_.Create(command.catalog, command.normalization, command.limits);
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

void CatalogService::Update(const Caller& caller, UpdateCommand command, WriteCallback done) {
  const std::string name = command.catalog;
  const Role role = RoleForWrite(command.lease.has_value());
  WithCatalog(caller, name, role, done,
              [this, caller, command = std::move(command), done](const Found& catalog) mutable {
                if (const Status prepared = Prepare(caller, *catalog, command); !prepared.ok())
                  return done(prepared);
                const std::optional<WriteId> id = WriteIdOf(command);
                updates_.Submit(catalog, {caller, std::move(command.add), std::move(command.remove),
                                          command.limits, Counted(catalog, clock_, std::move(done)),
                                          id, command.lease});
              });
}

void CatalogService::BeginImport(const Caller& caller, const ImportHeader& header,
                                 const CallLimits& limits,
                                 const Callback<std::shared_ptr<ImportSession>>& done) {
  WithCatalog(caller, header.catalog, Role::kWrite, done, [=, this](const Found& catalog) {
    if (header.mode != ImportMode::kReplace && (header.base || header.dry_run || header.force)) {
      return done(InvalidArgument("dry_run, force and the base are for IMPORT_MODE_REPLACE"));
    }
    staging_.Post([=, this] {
      // For every mode, since it also refuses an attached catalog before the digests are sent.
      const StatusOr<CatalogHead> head = ReadWritableHead(catalog->name());
      if (!head.ok()) return done(head.status());
      if (head->identity != catalog->identity()) {
        // It was made anew, and no poll has seen that yet.
        return registry_.Refresh(head->name, [=, this](const StatusOr<Found>& /*successor*/) {
          BeginImport(caller, header, limits, done);
        });
      }
      if (header.catalog_identity.value_or(head->identity) != head->identity)
        return done(HasAnotherIdentity(head->name));
      if (header.mode != ImportMode::kReplace && IsAboutToBeFed(*head))
        return done(AwaitsFirstSync(head->name));
      const ImportPlan plan{.catalog = catalog->name(),
                            .id = SecretRandom() >> 1,
                            .mode = header.mode,
                            .base = header.base.value_or(BaseAt(*head)),
                            .dry_run = header.dry_run,
                            .force = header.force,
                            .catalog_identity = head->identity,
                            .in_parts = header.in_parts};
      done(std::make_shared<ImportSession>(imports_, caller, catalog, plan, header.write_id,
                                           limits));
    });
  });
}

void CatalogService::GetBase(const Caller& caller, const std::string& catalog,
                             const Callback<ReplaceBase>& done) {
  WithCatalog(caller, catalog, Role::kWrite, done, [this, done](const Found& found) {
    staging_.Post([this, found, done] {
      const StatusOr<CatalogHead> head = ReadWritableHead(found->name());
      head.ok() ? done(BaseAt(*head)) : done(head.status());
    });
  });
}

void CatalogService::Rebuild(const Caller& caller, const std::string& catalog,
                             const Callback<CatalogReport>& done) {
  WithCatalog(caller, catalog, Role::kWrite, done, [this, done](const Found& found) {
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
  WithCatalog(caller, catalog, Role::kRead, done, [=, this](const Found& found) {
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

// Finds everything that could make this one update fail, before it shares a transaction with
// others.
Status CatalogService::Prepare(const Caller& caller, const Coordinator& catalog,
                               UpdateCommand& command) const {
  AB_RETURN_IF_ERROR(CheckWritable(options_));
  if (command.catalog_identity.value_or(catalog.identity()) != catalog.identity())
    return HasAnotherIdentity(catalog.name());
  if (feeds_.Report(catalog.name()) && IsAboutToBeFed(catalog.Report().head))
    return AwaitsFirstSync(catalog.name());
  const size_t size = command.add.size() + command.remove.size();
  AB_RETURN_IF_ERROR(CheckBatchSize(size));
  AB_RETURN_IF_ERROR(WithContext(command.add.HashKeys(catalog.normalization()), "add"));
  AB_RETURN_IF_ERROR(WithContext(command.remove.HashKeys(catalog.normalization()), "remove"));
  if (const auto contested = FindCommon(command.add.digests(), command.remove.digests())) {
    return InvalidArgument(contested->Text(), " is in both add and remove");
  }
  return caller.Charge(size);
}

StatusOr<CatalogHead> CatalogService::ReadWritableHead(const std::string& catalog) {
  AB_RETURN_IF_ERROR(CheckWritable(options_));
  AB_ASSIGN_OR_RETURN(const CatalogState state, writer_.ReadState(catalog));
  if (state.attachment) {
    return FailedPrecondition("catalog ", catalog,
                              " is attached to a table; write to that table instead");
  }
  return state.head;
}

// Whether this server is about to register a feed for an empty catalog. A write must then wait,
// since a catalog that has a version when its feed is registered counts as synced, and could be
// read.
bool CatalogService::IsAboutToBeFed(const CatalogHead& head) const {
  return head.revision.version == 0 && !head.awaits_sync.has_value() && feeds_.Report(head.name);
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
