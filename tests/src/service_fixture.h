#pragma once

#include <future>
#include <memory>

#include "src/service/existence_service.h"
#include "tests/src/fake_catalog.h"
#include "tests/support/matchers.h"

namespace artifact_bloom {

// The real time, plus what a test has skipped.
class SkippingClock final : public Clock {
 public:
  TimePoint Now() const override { return Clock::Now() + skipped.load(); }
  std::atomic<Duration> skipped{0s};
};

// The real service and coordinator on a fake catalog. Polls happen only on demand.
class ServiceFixture : public testing::Test {
 protected:
  using Mode = Consistency::Mode;

  ~ServiceFixture() override {
    catalog_.lookups_wait = false;
    if (registry_ != nullptr) registry_->Stop();
  }

  void Start() {
    registry_ = std::make_unique<Registry>(options_, catalog_, &catalog_, clock_);
    service_ =
        std::make_unique<ExistenceService>(service_options_, *registry_, catalog_, nullptr, clock_);
    registry_->AwaitFirstPoll();
  }
  void StartFiltered() {
    Start();
    ASSERT_TRUE(Eventually(
        [&] { return coordinator().Report().is_filtering && !coordinator().Report().is_loading; }));
  }
  Coordinator& coordinator() { return *registry_->Find("default"); }

  // Lets time pass, with polls, until `condition` holds.
  bool AfterSomeTime(const std::function<bool()>& condition) {
    return Eventually([&] {
      clock_.skipped = clock_.skipped.load() + 1s;
      registry_->WakeAll();
      return condition();
    });
  }

  std::future<StatusOr<Answers>> Begin(std::span<const Digest> digests,
                                       Consistency consistency = {}, CallLimits limits = {}) {
    auto promise = std::make_shared<std::promise<StatusOr<Answers>>>();
    service_->ExistsAsync({.subjects = Subjects::FromPacked(std::string(AsPacked(digests))).value(),
                           .consistency = consistency,
                           .limits = std::move(limits)},
                          [promise](const auto& answers) { promise->set_value(answers); });
    return promise->get_future();
  }
  StatusOr<Answers> Ask(std::span<const Digest> digests, Consistency consistency = {}) {
    return Begin(digests, consistency).get();
  }
  size_t CountPresent(std::span<const Digest> digests, Consistency consistency = {}) {
    return std::ranges::count(Ask(digests, consistency).value().exists, 1);
  }

  SkippingClock clock_;
  FakeCatalog catalog_;
  // A rate at which no test meets a false positive by chance.
  CoordinatorOptions options_{.filter = {.expected_items = 100'000, .target_fpp = 1e-5},
                              .poll_interval = 1h};
  ServiceOptions service_options_;
  std::unique_ptr<Registry> registry_;
  std::unique_ptr<ExistenceService> service_;
};

}  // namespace artifact_bloom
