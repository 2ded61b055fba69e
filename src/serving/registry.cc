#include "src/serving/registry.h"

#include <algorithm>
#include <limits>
#include <utility>

#include "src/util/log.h"

namespace artifact_bloom {
namespace {

Status ShuttingDown() { return Unavailable("the server is shutting down"); }

}  // namespace

Registry::Registry(const ServingOptions& options, Poller& poller, HeadReader& heads,
                   ChangeLog& change_log, SnapshotArchive* archive, const Clock& clock)
    : cache_budget_(options.max_cache_bytes),
      context_{options, clock, change_log,   archive,      cache_budget_,
               steps_,  jobs_, small_loads_, large_loads_, stop_.get_token()},
      poller_(poller),
      heads_(heads) {
  poller_.Start([this](const Poll& poll) { return RunPoll(poll); });
}

void Registry::Stop() {
  if (!stop_.request_stop()) return;
  poller_.Stop();
  FinishDiscoveries(std::numeric_limits<uint64_t>::max(), ShuttingDown());
  const auto all = catalogs();
  for (const auto& [name, coordinator] : *all) coordinator->Close(ShuttingDown());
  for (ThreadPool* pool : {&steps_, &jobs_, &small_loads_, &large_loads_}) pool->Join();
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
  std::unique_lock lock(mutex_);
  if (stop_.stop_requested()) {
    lock.unlock();
    done(ShuttingDown());
    return;
  }
  discoveries_.push_back({poller_.Request(name), name, std::move(done)});
}

Status Registry::database_status() const {
  const std::lock_guard lock(mutex_);
  return database_status_;
}

bool Registry::CanAnswer() const {
  const TimePoint now = context_.clock.Now();
  const auto all = catalogs();
  return database_status().ok() || std::ranges::any_of(*all, [&](const auto& entry) {
           return entry.second->IsReadable(now) && entry.second->UsableSnapshot(now) != nullptr;
         });
}

bool Registry::RunPoll(const Poll& poll) {
  StatusOr<std::vector<Reading>> readings = heads_.Read(poll);
  const auto all = readings.ok() ? MatchCatalogs(poll, *readings) : catalogs();
  if (readings.ok()) {
    for (Reading& reading : *readings) {
      const auto& coordinator = all->at(reading.head.name);
      coordinator->OnPoll(poll.mark, std::move(reading));
    }
  } else {
    for (const auto& [name, coordinator] : *all) coordinator->OnPoll(poll.mark, readings.status());
  }
  NoteDatabaseStatus(readings.status());
  FinishDiscoveries(poll.mark.sequence, readings.status());
  return readings.ok();
}

// Gives each catalog of the poll a coordinator, and closes those of catalogs that are gone.
std::shared_ptr<const Registry::Catalogs> Registry::MatchCatalogs(
    const Poll& poll, std::span<const Reading> readings) {
  auto before = catalogs();
  const auto is_served = [&](const Reading& reading) {
    const auto entry = before->find(reading.head.name);
    return entry != before->end() && entry->second->id() == reading.head.id &&
           entry->second->normalization() == reading.head.normalization;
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
  // First, so that a call which is failed below finds the new catalog.
  catalogs_ = next;
  for (const auto& [name, coordinator] : *before) {
    const auto entry = next->find(name);
    if (entry != next->end() && entry->second == coordinator) continue;
    LogInfo("catalog ", name, " was dropped");
    if (context_.archive != nullptr) context_.archive->Forget(name);
    coordinator->Close(
        entry == next->end()
            ? UnknownCatalog(name)
            : Because(Cause::kRemade, Unavailable("catalog ", name, " was made anew; try again")));
  }
  return next;
}

void Registry::NoteDatabaseStatus(const Status& status) {
  const std::lock_guard lock(mutex_);
  const bool was_up = database_status_.ok() || !has_polled_;
  if (was_up && !status.ok() && !stop_.stop_requested()) LogWarning(status);
  if (!was_up && status.ok()) LogInfo("the database answers again");
  database_status_ = status;
  if (!has_polled_.exchange(true)) has_polled_.notify_all();
}

void Registry::FinishDiscoveries(uint64_t sequence, const Status& status) {
  std::vector<Discovery> due;
  {
    const std::lock_guard lock(mutex_);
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
