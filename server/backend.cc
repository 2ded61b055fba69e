#include "server/backend.h"

#include <algorithm>

#include "loader/feeds/store_feed.h"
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

// Takes "CATALOG=" off the start of `text`, if it is there.
StatusOr<std::string> TakeCatalogName(std::string& text) {
  const size_t equals = text.find('=');
  if (equals >= text.find_first_of(":/")) return std::string(kDefaultCatalog);
  std::string catalog = text.substr(0, equals);
  text.erase(0, equals + 1);
  AB_RETURN_IF_ERROR(CheckCatalogName(catalog));
  return catalog;
}

// Reads the values of an option, each of which is [CATALOG=]TEXT.
template <typename Value, typename Parse>
StatusOr<std::map<std::string, Value>> ParseByCatalog(const std::vector<std::string>& texts,
                                                      const Parse& parse) {
  std::map<std::string, Value> values;
  for (std::string text : texts) {
    AB_ASSIGN_OR_RETURN(const std::string catalog, TakeCatalogName(text));
    AB_ASSIGN_OR_RETURN(Value value, parse(text));
    if (!values.emplace(catalog, std::move(value)).second)
      return InvalidArgument("catalog ", catalog, " has two");
  }
  return values;
}

}  // namespace

StatusOr<std::unique_ptr<Backend>> Backend::Start(const ServerOptions& options) {
  auto targets = ParseByCatalog<ConfirmTarget>(options.confirm_urls, ConfirmTarget::Parse);
  AB_RETURN_IF_ERROR(WithContext(targets.status(), "--confirm-url"));
  const auto sources =
      ParseByCatalog<std::shared_ptr<FeedSource>>(options.syncs, [&](const std::string& address) {
        return OpenFeedSource(address, options.sync_connections);
      });
  AB_RETURN_IF_ERROR(WithContext(sources.status(), "--sync"));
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
  for (const auto& [catalog, source] : *sources) {
    // Otherwise the feed does it, once the database answers.
    if (states.ok())
      AB_RETURN_IF_ERROR(WithContext(backend->feed_ledger_.Register(catalog, {}), "--sync"));
  }
  for (const auto& [catalog, target] : *targets) {
    if (states.ok() && !sources->contains(catalog) &&
        std::ranges::count(*states, catalog, [](const auto& state) { return state.head.name; }) ==
            0) {
      LogWarning("--confirm-url is for catalog ", catalog,
                 ", which does not exist; write CATALOG=TEMPLATE");
    }
  }

  backend->confirmer_ =
      std::make_unique<HttpConfirmer>(*std::move(targets), options.confirm_concurrency);
  const Storage storage{backend->lookup_,        backend->change_log_,      backend->writer_,
                        backend->admin_,         backend->mirror_,          backend->lister_,
                        backend->archive_.get(), backend->confirmer_.get(), *sources,
                        &backend->feed_ledger_};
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
