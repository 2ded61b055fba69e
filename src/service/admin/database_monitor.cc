#include "src/service/admin/database_monitor.h"

#include <utility>

namespace artifact_bloom {

DatabaseMonitor::DatabaseMonitor(CatalogAdmin& admin, const Registry& registry)
    : admin_(admin), registry_(registry), ticker_([this](const std::stop_token& stop) {
        while (SleepFor(1s, stop)) RequestRead([] {}, /*needs_size=*/false);
      }) {}

CollectionCounts DatabaseMonitor::CountsOf(const std::string& catalog) const {
  const MutexLock lock(mutex_);
  const auto entry = counts_.find(catalog);
  return entry == counts_.end() ? CollectionCounts() : entry->second;
}

std::optional<FeedSummary> DatabaseMonitor::FeedOf(const std::string& catalog) const {
  const MutexLock lock(mutex_);
  const auto entry = feeds_.find(catalog);
  return entry == feeds_.end() ? std::nullopt : std::optional(entry->second);
}

void DatabaseMonitor::Refresh(std::function<void()> done) {
  RequestRead(std::move(done), /*needs_size=*/true);
}

void DatabaseMonitor::RequestRead(std::function<void()> done, bool needs_size) {
  if (!registry_.database_status().ok()) return done();
  const MutexLock lock(mutex_);
  if (needs_size) size_due_at_ = kLongAgo;
  waiting_.push_back(std::move(done));
  if (waiting_.size() == 1) reader_.Post([this] { Read(); });
}

void DatabaseMonitor::Read() {
  // `status` is most needed when the database hangs, so it does not wait long.
  constexpr Duration kTimeout = 500ms;
  // For the size, PostgreSQL looks at every file of the schema.
  constexpr Duration kBetweenSizes = 15s;
  const TimePoint now = Clock::Real().Now();
  MutexLock lock(mutex_);
  const auto callbacks = std::exchange(waiting_, {});
  const bool reads_size = now >= size_due_at_;
  if (reads_size) size_due_at_ = now + kBetweenSizes;
  lock.Unlock();
  const CallLimits limits{now + kTimeout};
  if (auto counts = admin_.ReadCollectionCounts(limits); counts.ok()) {
    if (reads_size) size_bytes_ = admin_.ReadSizeBytes(limits).value_or(size_bytes_.load());
    auto feeds = admin_.ReadFeedSummaries(limits);
    const MutexLock writing(mutex_);
    if (feeds.ok()) feeds_ = *std::move(feeds);
    counts_ = *std::move(counts);
  }
  for (const auto& done : callbacks) done();
}

}  // namespace artifact_bloom
