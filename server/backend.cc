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
  AB_ASSIGN_OR_RETURN(std::unique_ptr<Cluster> cluster, MakeCluster(options));
  constexpr size_t kMostScanConnectionsByDefault = 4;
  const size_t scan_connections = options.scan_connections != 0
                                      ? options.scan_connections
                                      : std::min(AvailableCores(), kMostScanConnectionsByDefault);
  std::unique_ptr<Backend> backend(new Backend(std::move(cluster), scan_connections));
  if (!options.snapshot_dir.empty()) {
    AB_ASSIGN_OR_RETURN(backend->archive_, OpenSnapshotFolder(options.snapshot_dir));
  }

  const auto states = backend->mirror_.ReadStates(std::nullopt);
  if (!options.wait_for_database) AB_RETURN_IF_ERROR(states.status());
  for (const auto& [catalog, target] : *targets) {
    if (states.ok() && std::ranges::count(*states, catalog,
                                          [](const auto& state) { return state.head.name; }) == 0) {
      LogWarning("--confirm-url is for catalog ", catalog,
                 ", which does not exist; write CATALOG=TEMPLATE");
    }
  }

  backend->confirmer_ =
      std::make_unique<HttpConfirmer>(*std::move(targets), options.confirm_concurrency);
  const Storage storage{backend->lookup_,        backend->change_log_,     backend->writer_,
                        backend->admin_,         backend->mirror_,         backend->lister_,
                        backend->archive_.get(), backend->confirmer_.get()};
  backend->services_ = std::make_unique<Services>(options.core, storage, Clock::Real());
  if (!options.poll_only) {
    backend->listener_ = StartListener(
        backend->primary(), [&poller = backend->services_->poller()](const auto& catalog) {
          catalog ? void(poller.Request(*catalog)) : poller.RequestAll();
        });
  }
  if (states.ok()) backend->services_->registry().AwaitFirstPoll();
  return backend;
}

}  // namespace artifact_bloom
