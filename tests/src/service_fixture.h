#pragma once

#include <future>
#include <memory>

#include "tests/support/fake_archive.h"
#include "tests/support/fake_database.h"
#include "tests/support/matchers.h"

namespace artifact_bloom {

// The real time, plus what a test has skipped.
class SkippingClock final : public Clock {
 public:
  TimePoint Now() const override { return Clock::Now() + skipped.load(); }
  std::atomic<Duration> skipped{0s};
};

// Calls `start` with a callback, whose argument is the result.
template <typename Result, typename Start>
std::future<Result> Deferred(Start start) {
  const auto promise = std::make_shared<std::promise<Result>>();
  std::future<Result> future = promise->get_future();
  start([promise](const Result& result) { promise->set_value(result); });
  return future;
}

// The real services on a fake database. Polls happen only on demand, and the exact set is off.
class ServiceFixture : public testing::Test {
 protected:
  using Mode = Consistency::Mode;

  ~ServiceFixture() override { db_.lookups_wait = db_.writes_wait = false; }

  void Start() {
    Storage storage = db_.AsStorage();
    if (has_snapshot_folder_) storage.archive = &archive_;
    services_.emplace(CoreOptions{options_, service_options_, audit_interval_}, storage, clock_);
    registry().AwaitFirstPoll();
  }
  void StartFiltered() {
    Start();
    ASSERT_TRUE(Eventually(
        [&] { return coordinator().Report().is_filtering && !coordinator().Report().is_loading; }));
  }
  Services& services() { return services_.value(); }  // NOLINT(bugprone-unchecked-optional-access)
  Registry& registry() { return services().registry(); }
  Coordinator& coordinator(const std::string& name = "default") { return *registry().Find(name); }

  // Lets time pass, with polls, until `condition` holds.
  bool AfterSomeTime(const std::function<bool()>& condition) {
    return Eventually([&] {
      clock_.skipped = clock_.skipped.load() + 1s;
      services().poller().RequestAll();
      return condition();
    });
  }

  // The same, and then waits until a poll has confirmed the snapshot. Until then a cached read
  // would ask the database, since the snapshot is new or the skipped time has made it stale.
  bool ConfirmedAfterSomeTime(const std::function<bool()>& condition) {
    return AfterSomeTime(condition) && Eventually([&] {
             services().poller().RequestAll();
             const TimePoint now = clock_.Now();
             return coordinator().MayUseExactSet(now) &&
                    coordinator().UsableSnapshot(now) != nullptr;
           });
  }

  std::future<StatusOr<Answers>> Begin(std::span<const Digest> digests,
                                       Consistency consistency = {}, const CallLimits& limits = {},
                                       const std::string& catalog = "") {
    return Deferred<StatusOr<Answers>>([&](const auto& done) {
      services().existence().ExistsAsync(
          {}, {catalog, SubjectsOf(digests), consistency, false, limits}, done);
    });
  }
  StatusOr<Answers> Ask(std::span<const Digest> digests, Consistency consistency = {}) {
    return Begin(digests, consistency).get();
  }
  size_t CountPresent(std::span<const Digest> digests, Consistency consistency = {}) {
    return std::ranges::count(Ask(digests, consistency).value().exists, 1);
  }

  std::future<StatusOr<WriteResult>> BeginUpdate(std::span<const Digest> add,
                                                 std::span<const Digest> remove = {},
                                                 const CallLimits& limits = {},
                                                 const std::string& catalog = "") {
    return Deferred<StatusOr<WriteResult>>([&](const auto& done) {
      services().writes().Update({}, {catalog, SubjectsOf(add), SubjectsOf(remove), limits}, done);
    });
  }
  Status Rebuild() {
    return Deferred<Status>([&](const auto& done) { coordinator().Rebuild(done); }).get();
  }

  static Subjects SubjectsOf(std::span<const Digest> digests) {
    return Subjects::FromPacked(std::string(AsPacked(digests))).value();
  }

  SkippingClock clock_;
  FakeDatabase db_{clock_};
  FakeArchive archive_;
  bool has_snapshot_folder_ = false;
  // A rate at which no test meets a false positive by chance.
  ServingOptions options_{.filter = {.expected_items = 100'000, .target_fpp = 1e-5},
                          .max_cache_bytes = 0,
                          .poll_interval = 1h};
  ServiceOptions service_options_;
  Duration audit_interval_ = 0s;
  std::optional<Services> services_;
};

}  // namespace artifact_bloom
