#include "tests/system/fixture.h"

namespace artifact_bloom {
namespace {

class Loading : public System {
 public:
  void TearDown() override {
    proxy.Hold("");
    System::TearDown();
  }
  Server& StartBehindProxy() { return Start(Postgres::UrlAt(proxy.port())); }

  Proxy proxy{db.port()};
};

TEST_F(Loading, AScanCutHalfwayNeverServesAndIsCounted) {
  Add("a", 20'000);
  proxy.CutAfter("scan_pages", 10'000 * Digest::kSize);
  const Server& server = StartBehindProxy();
  ASSERT_TRUE(Reaches(server, "snapshot_load_failure_count_total", 2));
  EXPECT_EQ(server->CountPresent(Samples("a", 30'000)), 20'000);
  EXPECT_EQ(server.Metric("unfiltered_count_total"), 30'000);
  EXPECT_EQ(server.Metric("bit_count"), 0);
  EXPECT_THAT(server.Cli({"status"}).out, HasSubstr("scan failed"));

  proxy.CutAfter("", 0);
  server.AwaitFilter();
  EXPECT_EQ(server->CountPresent(Samples("a", 30'000)), 20'000);
}

TEST_F(Loading, WritesBetweenTheVersionReadAndTheScanAreNotSkipped) {
  Add("before", 100);
  // A smaller catalog would be read in one statement.
  Add("padding", 2000);
  proxy.Hold("scan_pages");
  const Server& server = StartBehindProxy();
  ASSERT_TRUE(Eventually([&] { return proxy.is_holding(); }));
  Add("sql", 100);
  Remove("before", 50);
  ASSERT_TRUE(IsOk(server->Update(Samples("rpc", 100))));
  const auto expect_exact = [&] {
    EXPECT_EQ(server->CountPresent(Samples("before", 200)), 50);
    EXPECT_EQ(server->CountPresent(Samples("sql", 200)), 100);
    EXPECT_EQ(server->CountPresent(Samples("rpc", 200)), 100);
    EXPECT_EQ(server->CountPresent(Samples("before", 200), At(2)), 100);
  };
  expect_exact();
  EXPECT_EQ(server.Metric("unfiltered_count_total"), 800);

  proxy.Hold("");
  server.AwaitFilter();
  expect_exact();
  EXPECT_EQ(server.Metric("unfiltered_count_total"), 800);
  EXPECT_EQ(server.Metric("snapshot_load_failure_count_total"), 0);
}

TEST_F(Loading, ACatalogTooLargeIsServedUnfilteredAndSaysSo) {
  Add("a", 5000);
  const Server& server = Start(db.url(), {"--max-filter-bytes", "4KiB"});
  ASSERT_TRUE(Reaches(server, "filter_too_large", 1));
  EXPECT_EQ(server->CountPresent(Samples("a", 6000)), 5000);
  EXPECT_TRUE(Prints(server.Cli({"status"}), "--max-filter-bytes"));
  EXPECT_TRUE(Refuses(server.Cli({"rebuild"}), "filter too large"));
}

TEST_F(Loading, TheRateStaysNearItsTargetFromAThousandToAMillion) {
  Add("a", 1000);
  const Server& server = Serve({"--scan-connections", "3"});
  std::atomic<uint64_t> size = 1000;
  const std::vector<Digest> absent = Samples("absent", 20'000);
  const Loop reader([&](uint64_t) {
    const uint64_t known = size;
    EXPECT_EQ(server->CountPresent(Samples("a", 100, known - 100), Latest()), 100);
    EXPECT_EQ(server->CountPresent(absent), 0);
    std::this_thread::sleep_for(20ms);
  });
  while (size < 1'000'000) {
    const uint64_t step = std::min(size / 4, 1'000'000 - size);
    Add("a", step, size);
    size += step;
    reader.AwaitSteps(3);
  }
  ASSERT_TRUE(Eventually([&] { return server.Metric("expected_item_count") > 1'000'000; }));
  const v1::AnswerCounts counts = server->GetStatus().value().answers();
  EXPECT_LT(counts.observed_fpp(), 0.0012);
  EXPECT_GT(counts.lookups_saved_ratio(), 0.5);
  EXPECT_EQ(server.Metric("snapshot_load_failure_count_total"), 0);
}

}  // namespace

}  // namespace artifact_bloom
