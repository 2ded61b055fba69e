#include "src/serving/registry.h"

#include <algorithm>
#include <limits>
#include <utility>

#include "src/util/log.h"

namespace artifact_bloom {
namespace {

Status ShuttingDown() { return Unavailable("the server is shutting down"); }

}  // namespace

Registry::Registry(const CoordinatorOptions& options, CatalogSource& source, SnapshotStore* store,
                   const Clock& clock)
    : context_{options, clock, source, store, followers_, scans_, maintenance_, stop_.get_token()},
      poller_(source, clock, options.poll_interval) {
  poller_.Start([this](const Poll& poll) { OnPoll(poll); });
}

void Registry::Stop() {
  if (!stop_.request_stop()) return;
  poller_.Stop();
  FinishDiscoveries(std::numeric_limits<uint64_t>::max(), ShuttingDown());
  const auto all = catalogs();
  for (const auto& [name, coordinator] : *all) coordinator->Close(ShuttingDown());
  followers_.Join();
  scans_.Join();
  maintenance_.Join();
}

std::shared_ptr<Coordinator> Registry::Find(std::string_view name) const {
  const auto all = catalogs();
  const auto found = all->find(name);
  return found == all->end() ? nullptr : found->second;
}

void Registry::Discover(const std::string& name, FindCallback done) {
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

void Registry::OnPoll(const Poll& poll) {
  if (poll.heads.ok()) {
    Apply(poll);
    PruneIfDue(*poll.heads);
  } else {
    const auto all = catalogs();
    for (const auto& [name, coordinator] : *all)
      coordinator->OnPoll(poll.mark, poll.heads.status());
  }
  NoteDatabaseStatus(poll.heads.status());
  FinishDiscoveries(poll.mark.sequence, poll.heads.status());
}

void Registry::Apply(const Poll& poll) {
  std::map<std::string_view, const CatalogHead*> heads;
  for (const CatalogHead& head : *poll.heads) heads[head.name] = &head;

  Catalogs next = *catalogs();
  bool has_changed =
      0 < std::erase_if(next, [&](const auto& entry) {
        const auto& [name, coordinator] = entry;
        if (poll.names && !std::ranges::binary_search(*poll.names, name)) return false;
        const auto head = heads.find(name);
        if (head != heads.end() && head->second->normalization == coordinator->normalization()) {
          return false;
        }
        LogWarning("catalog ", name, " was dropped from the database");
        coordinator->Close(head == heads.end()
                               ? UnknownCatalog(name)
                               : Unavailable("catalog ", name, " was made anew; try again"));
        return true;
      });
  for (const CatalogHead& head : *poll.heads) {
    std::shared_ptr<Coordinator>& coordinator = next[head.name];
    if (coordinator == nullptr) {
      coordinator = std::make_shared<Coordinator>(context_, poller_, head);
      has_changed = true;
    }
    coordinator->OnPoll(poll.mark, head);
  }
  if (has_changed) catalogs_ = std::make_shared<const Catalogs>(std::move(next));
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

void Registry::PruneIfDue(const std::vector<CatalogHead>& heads) {
  const TimePoint now = context_.clock.Now();
  if (const std::optional<Status> pruned = prune_.TakeResult()) {
    if (!pruned->ok()) LogWarning("pruning failed: ", *pruned);
    const Duration interval = std::clamp<Duration>(options().retention / 4, 200ms, 1min);
    prune_due_at_ = now + interval + Jitter(interval / 4);
  }
  if (options().read_only || heads.empty() || !heads.front().can_maintain || prune_.is_running() ||
      now < prune_due_at_) {
    return;
  }
  prune_.Start(
      maintenance_,
      [this](const auto& finish) {
        finish(context_.source.Prune(options().retention, context_.stop));
      },
      [] {});
}

}  // namespace artifact_bloom
