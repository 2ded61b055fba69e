#include "src/service/catalog_service.h"

#include <utility>

#include "src/util/log.h"
#include "src/util/random.h"

namespace artifact_bloom {

CatalogService::CatalogService(const ServiceOptions& options, Registry& registry,
                               const MirrorKeeper& mirrors, const FeedService& feeds,
                               CatalogWriter& writer, CatalogAdmin& admin, RequestBudget& budget,
                               const Clock& clock)
    : options_(options),
      registry_(registry),
      mirrors_(mirrors),
      feeds_(feeds),
      writer_(writer),
      admin_(admin),
      clock_(clock),
      housekeeper_(options, admin, registry, clock),
      updates_(options, writer, clock),
      imports_{options_, clock, writer, updates_, budget, staging_, commits_} {}

CatalogService::~CatalogService() {
  committing_.Join();
  staging_.Join();
}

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
      found.ok() ? done(Creation{*is_new, ReportOf(*found)}) : done(found.status());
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
    const StatusOr<uint64_t> held =
        admin_.Drop(command.catalog, command.force, options_.write_timeout, command.limits);
    if (HasCause(held.status(), Cause::kLocked))
      return done(StayedLocked(command.catalog, options_.write_timeout));
    if (!held.ok()) return done(held);
    housekeeper_.PruneSoon();
    registry_.Refresh(command.catalog,
                      [held, done](const StatusOr<Found>& /*gone*/) { done(held); });
  });
}

void CatalogService::Update(const Caller& caller, UpdateCommand command, WriteCallback done) {
  const std::string name = command.catalog;
  WithCatalog(caller, name, Role::kWrite, done,
              [this, caller, command = std::move(command), done](const Found& catalog) mutable {
                if (const Status prepared = Prepare(caller, *catalog, command); !prepared.ok())
                  return done(prepared);
                updates_.Submit(catalog,
                                {caller, std::move(command.add), std::move(command.remove),
                                 command.limits, Counted(catalog, clock_, std::move(done))});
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
      if (head->id != catalog->id()) {
        // It was made anew, and no poll has seen that yet.
        return registry_.Refresh(head->name, [=, this](const StatusOr<Found>& /*successor*/) {
          BeginImport(caller, header, limits, done);
        });
      }
      if (header.mode != ImportMode::kReplace && IsAboutToBeFed(*head))
        return done(AwaitsFirstSync(head->name));
      const ImportPlan plan{
          catalog->name(), SecretRandom() >> 1, header.mode, header.base.value_or(BaseAt(*head)),
          header.dry_run,  header.force,        head->id};
      done(std::make_shared<ImportSession>(imports_, caller, catalog, plan, limits));
    });
  });
}

void CatalogService::GetBase(const Caller& caller, const std::string& catalog,
                             const Callback<ListingBase>& done) {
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
      // The report is written when the step that published the filter ends.
      found->AwaitVisible([this, found, done] { done(ReportOf(found)); });
    });
  });
}

void CatalogService::GetStatus(const Caller& caller, const std::string& catalog,
                               const Callback<ServerReport>& done) {
  if (catalog.empty()) return done(ReportAll(caller));
  WithCatalog(caller, catalog, Role::kRead, done, [this, done](const Found& found) {
    done(ServerReport{registry_.database_status().ok(), {ReportOf(found)}});
  });
}

ServerReport CatalogService::ReportAll(const Caller& caller) const {
  ServerReport report{registry_.database_status().ok()};
  const auto catalogs = registry_.catalogs();
  for (const auto& [name, catalog] : *catalogs) {
    if (caller.Permit(name, Role::kRead).ok()) report.catalogs.push_back(ReportOf(catalog));
  }
  return report;
}

Status CatalogService::CheckWritable() const {
  if (!options_.read_only) return OkStatus();
  return FailedPrecondition("this server is --read-only; write through another one");
}

Status CatalogService::CheckMayManage(const Caller& caller, const std::string& catalog) const {
  AB_RETURN_IF_ERROR(caller.Permit(catalog, Role::kAdmin));
  AB_RETURN_IF_ERROR(CheckCatalogName(catalog));
  AB_RETURN_IF_ERROR(CheckWritable());
  return caller.Charge(1);
}

// All that could make this update alone fail is found here, before it joins a group.
Status CatalogService::Prepare(const Caller& caller, const Coordinator& catalog,
                               UpdateCommand& command) const {
  AB_RETURN_IF_ERROR(CheckWritable());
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
  AB_RETURN_IF_ERROR(CheckWritable());
  AB_ASSIGN_OR_RETURN(const CatalogState state, writer_.ReadState(catalog));
  if (state.attachment) {
    return FailedPrecondition("catalog ", catalog,
                              " is attached to a table; write to that table instead");
  }
  return state.head;
}

// A version made before the feed is registered would pass for a first sync.
bool CatalogService::IsAboutToBeFed(const CatalogHead& head) const {
  return head.revision.version == 0 && !head.awaits_sync.has_value() && feeds_.Report(head.name);
}

CatalogReport CatalogService::ReportOf(const Found& catalog) const {
  return {catalog->Report(),
          {catalog, &catalog->counters()},
          mirrors_.Report(catalog->name()),
          housekeeper_.LongLockOf(catalog->name()),
          feeds_.Report(catalog->name())};
}

}  // namespace artifact_bloom
