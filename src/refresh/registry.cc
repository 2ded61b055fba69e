#include "src/refresh/registry.h"

#include <algorithm>
#include <limits>
#include <utility>

#include "src/util/log.h"

namespace artifact_bloom {
namespace {

Status ShuttingDown() { return Unavailable("the server is shutting down"); }

}  // namespace

Registry::Registry(const ServingOptions& options, Poller& poller, HeadReader& heads,
                   ChangeLog& change_log, SnapshotArchive* archive, Threads& threads,
                   const Clock& clock)
    : cache_budget_(options.max_cache_bytes),
      file_chores_(threads.disk),
      context_{options,       clock,   change_log,   archive,
               cache_budget_, threads, file_chores_, stop_.get_token()},
      poller_(poller),
      heads_(heads) {
  poller_.Start([this](Poll poll) { return RunPoll(std::move(poll)); });
}

void Registry::Stop() {
  if (!stop_.request_stop()) return;
  poller_.Stop();
  FinishDiscoveries(std::numeric_limits<uint64_t>::max(), ShuttingDown());
  const auto all = catalogs();
  for (const auto& [name, coordinator] : *all) coordinator->Close(ShuttingDown());
}

std::shared_ptr<Coordinator> Registry::Find(std::string_view name) const {
  const auto all = catalogs();
  const auto found = all->find(name);
  return found == all->end() ? nullptr : found->second;
}

void Registry::Discover(const std::string& name, FindCallback done) {
  const auto known = Find(name);
  known != nullptr ? done(known) : Refresh(name, std::move(done));
}

void Registry::Refresh(const std::string& name, FindCallback done) {
  if (const Status valid = CheckCatalogName(name); !valid.ok()) {
    done(NotFound(valid));
    return;
  }
  MutexLock lock(mutex_);
  if (stop_.stop_requested()) {
    lock.Unlock();
    done(ShuttingDown());
    return;
  }
  discoveries_.push_back({poller_.Request(name), name, std::move(done)});
}

Status Registry::database_status() const {
  const MutexLock lock(mutex_);
  return database_status_;
}

bool Registry::CanAnswer() const {
  const TimePoint now = context_.clock.Now();
  const auto all = catalogs();
  return database_status().ok() || std::ranges::any_of(*all, [&](const auto& entry) {
           return entry.second->IsReadable(now) && entry.second->UsableSnapshot(now) != nullptr;
         });
}

// Reading and processing thousands of catalogs ten times a second would take a quarter of a core.
// So a poll of all catalogs is narrowed to those that have changed, or have something to do.
Status Registry::LeaveOutIdleCatalogs(Poll& poll) {
  // With fewer catalogs, a second query costs more than it saves.
  constexpr size_t kFewestCatalogs = 32;
  // Idle catalogs still get a full poll now and then, after which they adjust their share of the
  // memory.
  constexpr Duration kBetweenFullPolls = 10s;
  const auto all = catalogs();
  if (poll.names || all->size() < kFewestCatalogs) return OkStatus();
  if (poll.start.began >= full_poll_due_at_) {
    full_poll_due_at_ = poll.start.began + kBetweenFullPolls;
    return OkStatus();
  }
  AB_ASSIGN_OR_RETURN(const HeadSummary summary, heads_.ReadSummary());
  // A catalog was made or dropped. If one of each was, the counts differ at the next poll.
  if (summary.catalog_count != all->size()) return OkStatus();
  const absl::flat_hash_set<CommitId> heads(summary.commit_ids.begin(), summary.commit_ids.end());
  std::vector<std::string> busy;
  for (const auto& [name, coordinator] : *all) {
    if (!coordinator->ConfirmIfIdle(poll.start, heads)) busy.push_back(name);
  }
  std::ranges::set_union(busy, poll.requested, std::back_inserter(poll.names.emplace()));
  return OkStatus();
}

bool Registry::RunPoll(Poll poll) {
  const Status narrowed = LeaveOutIdleCatalogs(poll);
  StatusOr<std::vector<Reading>> readings = std::vector<Reading>();
  if (!narrowed.ok()) {
    readings = narrowed;
  } else if (!poll.names || !poll.names->empty()) {
    readings = heads_.Read(poll);
  }
  const auto all = readings.ok() ? MatchCatalogs(poll, *readings) : catalogs();
  if (readings.ok()) {
    for (Reading& reading : *readings) {
      const auto& coordinator = all->at(reading.head.name);
      coordinator->OnPoll(poll.start, std::move(reading));
    }
  } else {
    for (const auto& [name, coordinator] : *all) coordinator->OnPoll(poll.start, readings.status());
  }
  NoteDatabaseStatus(readings.status());
  FinishDiscoveries(poll.start.sequence, readings.status());
  return readings.ok();
}

// Gives each catalog of the poll a coordinator, and closes those of catalogs that are gone.
std::shared_ptr<const Registry::Catalogs> Registry::MatchCatalogs(
    const Poll& poll, std::span<const Reading> readings) {
  auto before = catalogs();
  const auto is_served = [&](const Reading& reading) {
    const auto entry = before->find(reading.head.name);
    return entry != before->end() && entry->second->identity() == reading.head.identity;
  };
  const size_t asked_for = poll.names ? poll.names->size() : before->size();
  if (readings.size() == asked_for && std::ranges::all_of(readings, is_served)) return before;

  auto next = std::make_shared<Catalogs>();
  for (const Reading& reading : readings) {
    (*next)[reading.head.name] = is_served(reading)
                                     ? before->at(reading.head.name)
                                     : std::make_shared<Coordinator>(context_, poller_, reading);
  }
  for (const auto& [name, coordinator] : *before) {
    if (poll.names && !std::ranges::binary_search(*poll.names, name)) (*next)[name] = coordinator;
  }
  // The new map is published first, so that a call which Close ends can find the catalog that took
  // the name.
  catalogs_ = next;
  for (const auto& [name, coordinator] : *before) {
    const auto entry = next->find(name);
    if (entry != next->end() && entry->second == coordinator) continue;
    LogInfo("catalog ", name, " was dropped");
    if (context_.archive != nullptr)
      file_chores_.Post(name,
                        [archive = context_.archive, dropped = name] { archive->Forget(dropped); });
    coordinator->Close(
        entry == next->end()
            ? UnknownCatalog(name)
            : Because(Cause::kRemade, Unavailable("catalog ", name, " was made anew; try again")));
  }
  return next;
}

void Registry::NoteDatabaseStatus(const Status& status) {
  const MutexLock lock(mutex_);
  const bool was_up = database_status_.ok() || !has_polled_;
  if (was_up && !status.ok() && !stop_.stop_requested()) LogWarning(status);
  if (!was_up && status.ok()) LogInfo("the database answers again");
  database_status_ = status;
  if (!has_polled_.exchange(true)) has_polled_.notify_all();
}

void Registry::FinishDiscoveries(uint64_t sequence, const Status& status) {
  std::vector<Discovery> due;
  {
    const MutexLock lock(mutex_);
    for (Discovery& discovery : std::exchange(discoveries_, {})) {
      (discovery.sequence <= sequence ? due : discoveries_).push_back(std::move(discovery));
    }
  }
  for (const Discovery& discovery : due) {
    if (const auto found = Find(discovery.name)) {
      discovery.done(found);
    } else {
      discovery.done(status.ok() ? UnknownCatalog(discovery.name) : status);
    }
  }
}

}  // namespace artifact_bloom
