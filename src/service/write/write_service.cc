#include "src/service/write/write_service.h"

#include <utility>

#include "src/service/admission.h"
#include "src/util/random.h"

namespace artifact_bloom {
namespace {

// Requires that the subjects are resolved.
std::optional<WriteId> WriteIdOf(const UpdateCommand& command) {
  if (!command.write_id) return std::nullopt;
  Sha256 content;
  content.Update(Cat("update ", command.add.size(), " "));
  if (command.lease)
    content.Update(Cat("under ", ToHex(command.lease->lease_id), " ", command.lease->stamp, " "));
  if (command.put_again.size() > 0) content.Update(Cat("again ", command.put_again.size(), " "));
  content.Update(AsPacked(command.add.digests()));
  content.Update(AsPacked(command.remove.digests()));
  return WriteId{*command.write_id, content.Finish()};
}

}  // namespace

WriteService::WriteService(const ServiceOptions& options, Registry& registry,
                           const FeedService& feeds, CatalogWriter& writer, RequestBudget& budget,
                           Threads& threads, const Clock& clock)
    : options_(options),
      registry_(registry),
      feeds_(feeds),
      writer_(writer),
      clock_(clock),
      updates_(options, writer, threads, clock),
      staging_(threads.short_writes, /*most_at_once=*/2),
      commits_(threads.long_writes),
      imports_{options_, clock, writer, updates_, budget, staging_, commits_} {}

void WriteService::Update(const Caller& caller, UpdateCommand command, WriteCallback done) {
  const std::string name = command.catalog;
  const Role role = RoleForWrite(command.lease.has_value());
  WithCatalog(registry_, caller, name, role, done,
              [this, caller, command = std::move(command), done](const Found& catalog) mutable {
                if (const Status prepared = Prepare(caller, *catalog, command); !prepared.ok())
                  return done(prepared);
                const std::optional<WriteId> id = WriteIdOf(command);
                updates_.Submit(catalog, {caller, std::move(command.add), std::move(command.remove),
                                          command.limits, Counted(catalog, clock_, std::move(done)),
                                          id, command.lease});
              });
}

void WriteService::BeginImport(const Caller& caller, const ImportHeader& header,
                               const CallLimits& limits,
                               const Callback<std::shared_ptr<ImportSession>>& done) {
  WithCatalog(
      registry_, caller, header.catalog, Role::kWrite, done, [=, this](const Found& catalog) {
        if (header.mode != ImportMode::kReplace &&
            (header.base || header.dry_run || header.force)) {
          return done(InvalidArgument("dry_run, force and the base are for IMPORT_MODE_REPLACE"));
        }
        staging_.Post(catalog->name(), [=, this] {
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

void WriteService::GetBase(const Caller& caller, const std::string& catalog,
                           const Callback<ReplaceBase>& done) {
  WithCatalog(registry_, caller, catalog, Role::kWrite, done, [this, done](const Found& found) {
    staging_.Post(found->name(), [this, found, done] {
      const StatusOr<CatalogHead> head = ReadWritableHead(found->name());
      head.ok() ? done(BaseAt(*head)) : done(head.status());
    });
  });
}

// Finds everything that could make this one update fail, before it shares a transaction with
// others.
Status WriteService::Prepare(const Caller& caller, const Coordinator& catalog,
                             UpdateCommand& command) const {
  AB_RETURN_IF_ERROR(CheckWritable(options_));
  if (command.catalog_identity.value_or(catalog.identity()) != catalog.identity())
    return HasAnotherIdentity(catalog.name());
  if (feeds_.Report(catalog.name()) && IsAboutToBeFed(catalog.Report().head))
    return AwaitsFirstSync(catalog.name());
  const Algorithm algorithm = catalog.algorithm();
  const size_t size = command.add.size(algorithm) + command.remove.size(algorithm) +
                      command.put_again.size(algorithm);
  AB_RETURN_IF_ERROR(CheckBatchSize(size));
  for (const auto& [field, subjects] : {std::pair(command.lease ? "digests" : "add", &command.add),
                                        {"remove", &command.remove},
                                        {"put_again", &command.put_again}}) {
    AB_RETURN_IF_ERROR(WithContext(subjects->Resolve(algorithm, catalog.normalization()), field));
  }
  command.add.Append(command.put_again);
  if (command.lease) command.lease->put_again_count = command.put_again.size();
  if (const auto contested = FindCommon(command.add.digests(), command.remove.digests())) {
    return InvalidArgument(algorithm.Text(*contested), " is in both add and remove");
  }
  return caller.Charge(size);
}

StatusOr<CatalogHead> WriteService::ReadWritableHead(const std::string& catalog) {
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
bool WriteService::IsAboutToBeFed(const CatalogHead& head) const {
  return head.revision.version == 0 && !head.awaits_sync.has_value() && feeds_.Report(head.name);
}

}  // namespace artifact_bloom
