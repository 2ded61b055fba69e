#include "server/backend.h"

#include <algorithm>

#include "platform/snapshot_files.h"
#include "postgres/client/listener.h"
#include "sources/feeds/store_feed.h"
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

// Reads the values of --confirm-url, each of which is [CATALOG=]TEMPLATE.
StatusOr<std::map<std::string, ConfirmTarget>> ParseTargets(const std::vector<std::string>& texts) {
  std::map<std::string, ConfirmTarget> targets;
  for (std::string text : texts) {
    AB_ASSIGN_OR_RETURN(const std::optional<std::string> named, TakeCatalogName(text));
    AB_ASSIGN_OR_RETURN(ConfirmTarget target, ConfirmTarget::Parse(text));
    const std::string catalog = CatalogOrDefault(named.value_or(""));
    if (!targets.emplace(catalog, std::move(target)).second)
      return InvalidArgument("catalog ", catalog, " has two");
  }
  return targets;
}

}  // namespace

StatusOr<std::unique_ptr<Backend>> Backend::Start(const ServerOptions& options) {
  auto targets = ParseTargets(options.confirm_urls);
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

  CoreOptions core = options.core;
  AB_ASSIGN_OR_RETURN(core.feeds, backend->OpenFeeds(options.feeds));

  const auto states = backend->heads_.ReadStates(std::nullopt);
  if (!options.wait_for_database) AB_RETURN_IF_ERROR(states.status());
  AB_RETURN_IF_ERROR(backend->AdoptFeeds(options.feeds, core.feeds, states.ok()));
  for (const auto& [catalog, target] : *targets) {
    if (states.ok() && !core.feeds.contains(catalog) &&
        std::ranges::count(*states, catalog, [](const auto& state) { return state.head.name; }) ==
            0) {
      LogWarning("--confirm-url is for catalog ", catalog,
                 ", which does not exist; write CATALOG=TEMPLATE");
    }
  }

  backend->confirmer_ =
      std::make_unique<HttpConfirmer>(*std::move(targets), options.confirm_concurrency);
  const Storage storage{
      backend->lookup_,         backend->change_log_,    backend->writer_,
      backend->admin_,          backend->heads_,         backend->attachment_store_,
      backend->history_reader_, backend->archive_.get(), backend->confirmer_.get(),
      &backend->feed_records_,  &backend->leases_,       &backend->collections_};
  backend->services_ = std::make_unique<Services>(core, storage, Clock::Real());
  if (!options.poll_only) {
    backend->listener_ = StartListener(
        backend->primary(), [&poller = backend->services_->poller()](const auto& catalog) {
          catalog ? void(poller.Request(*catalog)) : poller.RequestAll();
        });
  }
  if (states.ok()) backend->services_->registry().AwaitFirstPoll();
  return backend;
}

Status Backend::SetFeeds(const FeedsByCatalog& feeds) {
  AB_ASSIGN_OR_RETURN(const FeedSetups setups, OpenFeeds(feeds));
  AB_RETURN_IF_ERROR(AdoptFeeds(feeds, setups, services_->registry().database_status().ok()));
  services_->SetFeeds(setups);
  return OkStatus();
}

// A store whose settings are as before keeps its source object, so that its feed goes on.
StatusOr<FeedSetups> Backend::OpenFeeds(const FeedsByCatalog& feeds) const {
  FeedSetups setups;
  for (const auto& [catalog, feed] : feeds) {
    const auto before = stores_.find(catalog);
    const bool is_unchanged = before != stores_.end() && before->second.settings == feed.store;
    const auto source = is_unchanged ? before->second.source : OpenFeedSource(feed.store);
    AB_RETURN_IF_ERROR(WithContext(source.status(), "--sync of catalog ", catalog));
    setups[catalog] = {*source, feed.options};
  }
  return setups;
}

// If the database is down, each feed registers itself once it answers.
Status Backend::AdoptFeeds(const FeedsByCatalog& feeds, const FeedSetups& setups,
                           bool is_database_up) {
  std::map<std::string, OpenStore> stores;
  for (const auto& [catalog, feed] : feeds) {
    if (is_database_up && !stores_.contains(catalog))
      AB_RETURN_IF_ERROR(WithContext(feed_records_.Register(catalog, {}), "--sync"));
    stores[catalog] = {feed.store, setups.at(catalog).source};
  }
  stores_ = std::move(stores);
  return OkStatus();
}

}  // namespace artifact_bloom
