#include "server/backend.h"

#include <algorithm>

#include "platform/snapshot_files.h"
#include "postgres/client/listener.h"
#include "src/util/log.h"

namespace artifact_bloom {
namespace {

StatusOr<std::unique_ptr<Cluster>> MakeCluster(const ServerOptions& options) {
  AB_ASSIGN_OR_RETURN(const DatabaseAddress primary, DatabaseAddress::Parse(options.database));
  std::vector<DatabaseAddress> replicas;
  for (const std::string& url : options.replicas) {
    const StatusOr<DatabaseAddress> replica = DatabaseAddress::Parse(url);
    AB_RETURN_IF_ERROR(WithContext(replica.status(), "--replica"));
    replicas.push_back(*replica);
  }
  return std::make_unique<Cluster>(primary, replicas, options.pool);
}

// Each is [CATALOG=]TEMPLATE.
StatusOr<std::map<std::string, ConfirmTarget>> ParseConfirmUrls(
    const std::vector<std::string>& urls) {
  std::map<std::string, ConfirmTarget> targets;
  for (const std::string& text : urls) {
    const size_t equals = text.find('=');
    const bool is_named = equals < text.find(':');
    const std::string catalog = is_named ? text.substr(0, equals) : std::string(kDefaultCatalog);
    AB_RETURN_IF_ERROR(CheckCatalogName(catalog));
    AB_ASSIGN_OR_RETURN(ConfirmTarget target,
                        ConfirmTarget::Parse(text.substr(is_named ? equals + 1 : 0)));
    if (!targets.emplace(catalog, std::move(target)).second) {
      return InvalidArgument("catalog ", catalog, " has two");
    }
  }
  return targets;
}

}  // namespace

StatusOr<std::unique_ptr<Backend>> Backend::Start(const ServerOptions& options) {
  auto targets = ParseConfirmUrls(options.confirm_urls);
  AB_RETURN_IF_ERROR(WithContext(targets.status(), "--confirm-url"));
  std::unique_ptr<Backend> backend(new Backend);
  AB_ASSIGN_OR_RETURN(backend->cluster_, MakeCluster(options));
  if (!options.snapshot_dir.empty()) {
    AB_ASSIGN_OR_RETURN(backend->store_, OpenSnapshotFolder(options.snapshot_dir));
  }
  const size_t scan_connections = options.scan_connections != 0
                                      ? options.scan_connections
                                      : std::min<size_t>(AvailableCores(), 4);
  backend->source_ = std::make_unique<PostgresSource>(*backend->cluster_, scan_connections);

  const auto heads = backend->source_->ReadHeads(std::nullopt);
  if (!options.wait_for_database) AB_RETURN_IF_ERROR(heads.status());
  for (const auto& [catalog, target] : *targets) {
    if (heads.ok() && std::ranges::count(*heads, catalog, &CatalogHead::name) == 0) {
      LogWarning("--confirm-url is for catalog ", catalog,
                 ", which does not exist; write CATALOG=TEMPLATE");
    }
  }

  backend->repository_ = std::make_unique<PostgresRepository>(*backend->cluster_);
  backend->confirmer_ =
      std::make_unique<HttpConfirmer>(*std::move(targets), options.confirm_concurrency);
  backend->registry_ = std::make_unique<Registry>(options.coordinator, *backend->source_,
                                                  backend->store_.get(), Clock::Real());
  Registry& registry = *backend->registry_;
  backend->service_ = std::make_unique<ExistenceService>(
      options.service, registry, *backend->repository_, backend->confirmer_.get(), Clock::Real());
  if (!options.poll_only) {
    backend->listener_ = StartListener(backend->primary(), [&registry](const auto& catalog) {
      catalog ? registry.Wake(*catalog) : registry.WakeAll();
    });
  }
  if (heads.ok()) registry.AwaitFirstPoll();
  return backend;
}

Backend::~Backend() {
  listener_.request_stop();
  if (registry_ != nullptr) registry_->Stop();
}

}  // namespace artifact_bloom
