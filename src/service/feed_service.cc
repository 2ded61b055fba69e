#include "src/service/feed_service.h"

#include "src/digest/subjects.h"
#include "src/feed/looks.h"

namespace artifact_bloom {
namespace {

// One hint for each digest. Counts the events that give none.
std::vector<BlobHint> HintsOf(const FeedSource& source, std::span<const StoreEvent> events,
                              uint64_t& ignored) {
  std::map<Digest, std::set<std::string>> paths;
  for (const StoreEvent& event : events) {
    if (const std::optional<BlobHint> hint = source.Recognize(event)) {
      paths[hint->digest].insert(hint->paths.begin(), hint->paths.end());
    } else {
      ++ignored;
    }
  }
  std::vector<BlobHint> hints;
  hints.reserve(paths.size());
  for (const auto& [digest, own] : paths) hints.push_back({digest, {own.begin(), own.end()}});
  return hints;
}

}  // namespace

FeedService::FeedService(const FeedOptions& options, const ServiceOptions& service_options,
                         const FeedSources& sources, FeedLedger* ledger, CatalogWriter& writer,
                         Registry& registry, const Clock& clock) {
  if (sources.empty()) return;
  context_ = std::make_unique<const FeedContext>(options, service_options.write_timeout, clock,
                                                 *ledger, writer, registry);
  for (const auto& [catalog, source] : sources)
    feeds_.try_emplace(catalog, *context_, catalog, source, syncs_);
  keeper_ = std::jthread([this](const std::stop_token& stop) { KeepSyncing(stop); });
}

FeedService::~FeedService() {
  keeper_ = {};
  syncs_.Join();
}

void FeedService::Receive(const Caller& caller, EventsCommand command, const Callback& done) {
  const std::string& name = command.catalog;
  if (const Status permitted = caller.Permit(name, Role::kWrite); !permitted.ok())
    return done(permitted);
  const auto entry = feeds_.find(name);
  if (entry == feeds_.end())
    return done(NotFound("this server has no --sync for catalog ", Quoted(name)));
  Feed& feed = entry->second;
  Status allowed = CheckBatchSize(command.events.size());
  if (allowed.ok()) allowed = caller.Charge(command.events.size());
  if (!allowed.ok()) return done(allowed);

  uint64_t ignored = 0;
  const LookRequest request{name, HintsOf(*feed.source, command.events, ignored), command.limits,
                            [caller, name] { return caller.PermitStill(name, Role::kWrite); }};
  const uint64_t heeded = command.events.size() - ignored;
  feed.ignored_events += ignored;
  context_->registry.Discover(name, [=, this, &feed](const auto& catalog) {
    if (!catalog.ok()) {
      feed.failed_events += heeded;
      return done(Unavailable(catalog.status()));
    }
    if (heeded == 0) return done(EventsResult{{(*catalog)->Report().head.revision}, ignored});
    feed.syncs.NoteEvent();
    feed.lookers.Post([=, this, &feed] {
      const StatusOr<WriteResult> written = LookAndRecord(*context_, *feed.source, request);
      (written.ok() ? feed.events : feed.failed_events) += heeded;
      if (!written.ok()) return done(written.status());
      feed.syncs.ExpectChange();
      (*catalog)->AwaitVisible([=] { done(EventsResult{*written, ignored}); });
    });
  });
}

std::optional<FeedReport> FeedService::Report(const std::string& catalog) const {
  const auto entry = feeds_.find(catalog);
  if (entry == feeds_.end()) return std::nullopt;
  const Feed& feed = entry->second;
  return FeedReport{feed.source->name(), context_->options.sync_interval,
                    feed.syncs.state(),  feed.events,
                    feed.ignored_events, feed.failed_events};
}

void FeedService::KeepSyncing(const std::stop_token& stop) {
  do {
    for (auto& [catalog, feed] : feeds_) feed.syncs.Tend(stop);
  } while (SleepFor(50ms, stop));
  for (auto& [catalog, feed] : feeds_) feed.syncs.Cancel();
}

}  // namespace artifact_bloom
