#include "src/service/admin/feed_service.h"

#include "src/digest/subjects.h"
#include "src/feed/verify.h"
#include "src/util/log.h"

namespace artifact_bloom {
namespace {

// Gives one hint for each digest that the events are about, and counts the events that are about
// none.
std::vector<BlobHint> HintsOf(const FeedSource& source, Algorithm algorithm,
                              std::span<const StoreEvent> events, uint64_t& ignored) {
  std::map<Digest, std::set<std::string>> paths;
  for (const StoreEvent& event : events) {
    if (const std::optional<BlobHint> hint = source.Recognize(algorithm, event)) {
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

FeedService::FeedService(const ServiceOptions& options, FeedRecords* records, CatalogWriter& writer,
                         Registry& registry, const Clock& clock)
    : write_timeout_(options.write_timeout),
      records_(records),
      writer_(writer),
      registry_(registry),
      clock_(clock) {}

FeedService::~FeedService() {
  keeper_ = {};
  const MutexLock lock(mutex_);
  for (const auto& feed : alive_) feed->syncs.Close();
  for (const auto& feed : alive_) {
    feed->sync_thread.Join();
    feed->event_threads.Join();
  }
}

void FeedService::SetFeeds(const FeedSetups& setups) {
  const MutexLock lock(mutex_);
  std::erase_if(feeds_, [&](const auto& entry) {
    Feed& feed = *entry.second;
    const auto setup = setups.find(entry.first);
    feed.is_removed =
        setup == setups.end() || setup->second != FeedSetup{feed.source, feed.context.options};
    return feed.is_removed.load();
  });
  for (const auto& [catalog, setup] : setups) {
    if (feeds_.contains(catalog)) continue;
    const FeedContext context{setup.options, write_timeout_, clock_, *records_, writer_, registry_};
    feeds_[catalog] = alive_.emplace_back(std::make_shared<Feed>(context, catalog, setup.source));
  }
  if (!feeds_.empty() && !keeper_.joinable())
    keeper_ = std::jthread([this](const std::stop_token& stop) { KeepSyncing(stop); });
}

StatusOr<std::shared_ptr<FeedService::Feed>> FeedService::Find(const std::string& catalog) const {
  const MutexLock lock(mutex_);
  if (const auto entry = feeds_.find(catalog); entry != feeds_.end()) return entry->second;
  return NotFound("this server has no --sync for catalog ", Quoted(catalog));
}

void FeedService::Receive(const Caller& caller, EventsCommand command, const Callback& done) {
  const std::string& name = command.catalog;
  if (const Status permitted = caller.Permit(name, Role::kWrite); !permitted.ok())
    return done(permitted);
  const StatusOr<std::shared_ptr<Feed>> found = Find(name);
  if (!found.ok()) return done(found.status());
  const std::shared_ptr<Feed>& feed = *found;
  feed->refused_at = kLongAgo;
  Status allowed = CheckBatchSize(command.events.size());
  if (allowed.ok()) allowed = caller.Charge(command.events.size());
  if (!allowed.ok()) return done(allowed);

  const auto may_commit = [caller, name, feed] {
    if (feed->is_removed) return Unavailable("the feed was changed; send the event again");
    return caller.PermitStill(name, Role::kWrite);
  };
  registry_.Discover(name, [=, events = std::move(command.events),
                            limits = command.limits](const auto& catalog) {
    if (!catalog.ok()) {
      feed->failed_events += events.size();
      return done(Unavailable(catalog.status()));
    }
    const Algorithm algorithm = (*catalog)->algorithm();
    uint64_t ignored = 0;
    const VerifyRequest request{
        name,   algorithm,  HintsOf(*feed->source, algorithm, events, ignored),
        limits, may_commit, [feed] { feed->syncs.RequestSync(); }};
    const uint64_t heeded = events.size() - ignored;
    feed->ignored_events += ignored;
    if (heeded == 0) return done(EventsResult{{(*catalog)->Report().head.revision}, ignored});
    feed->syncs.NoteEvent();
    feed->event_threads.Post([=] {
      const StatusOr<WriteResult> written = VerifyAndRecord(feed->context, *feed->source, request);
      (written.ok() ? feed->events : feed->failed_events) += heeded;
      if (!written.ok()) return done(written.status());
      feed->syncs.ExpectChange();
      (*catalog)->AwaitVisible([=] { done(EventsResult{*written, ignored}); });
    });
  });
}

StatusOr<std::shared_ptr<SyncJob>> FeedService::Sync(const Caller& caller,
                                                     const std::string& catalog, bool dry_run,
                                                     bool force) {
  const std::string name = CatalogOrDefault(catalog);
  AB_RETURN_IF_ERROR(caller.Permit(name, Role::kWrite));
  AB_ASSIGN_OR_RETURN(const std::shared_ptr<Feed> feed, Find(name));
  AB_RETURN_IF_ERROR(caller.Charge(1));
  auto job = std::make_shared<SyncJob>(SyncJob::Request{caller.Describe(), dry_run, force});
  if (force && !dry_run) LogInfo("catalog ", name, ": ", caller.Describe(), " forces a sync");
  feed->syncs.Submit(job);
  return job;
}

void FeedService::NoteRefusedEvents(const std::string& catalog) {
  const auto feed = Find(catalog);
  if (!feed.ok()) return;
  ++(*feed)->refused_events;
  (*feed)->refused_at = clock_.Now();
}

std::optional<FeedReport> FeedService::Report(const std::string& catalog) const {
  // A store that is quiet gets no chance to show that its token was mended.
  constexpr Duration kRefusalShowsFor = 1h;
  const auto found = Find(catalog);
  if (!found.ok()) return std::nullopt;
  const Feed& feed = **found;
  return FeedReport{feed.source->name(), feed.context.options.sync_interval,
                    feed.syncs.state(),  feed.events,
                    feed.ignored_events, feed.failed_events,
                    feed.refused_events, feed.refused_at.load() + kRefusalShowsFor > clock_.Now()};
}

void FeedService::KeepSyncing(const std::stop_token& stop) {
  do {
    MaintainAll(stop);
  } while (SleepFor(50ms, stop));
}

// Maintaining a feed makes queries, and destroying one joins threads, so neither is done under the
// mutex.
void FeedService::MaintainAll(const std::stop_token& stop) {
  MutexLock lock(mutex_);
  const std::list<std::shared_ptr<Feed>> feeds = alive_;
  lock.Unlock();
  for (const std::shared_ptr<Feed>& feed : feeds) {
    if (!feed->is_removed) {
      feed->syncs.Maintain(stop);
      continue;
    }
    feed->syncs.Close();
    // The two owners are `alive_` and its copy, so no event is in progress.
    if (feed.use_count() > 2 || !feed->syncs.HasEnded()) continue;
    feed->sync_thread.Join();
    lock.Lock();
    alive_.remove(feed);
    lock.Unlock();
  }
}

}  // namespace artifact_bloom
