#include "tests/system/fixture.h"

namespace artifact_bloom {
namespace {

using ExactSets = System;

TEST_F(ExactSets, AnswerPresentWithoutTheTableAndShowInStatusAndMetrics) {
  Add("a", 5000);
  const Server& server = Serve();
  Remove("a", 1000);
  ASSERT_TRUE(Reaches(server, "catalog_version", 2));
  Sql blocker(db.url());
  blocker("BEGIN; LOCK artifact_bloom.digests");
  EXPECT_EQ(server->CountPresent(Samples("a", 5000), Latest()), 4000);
  blocker("COMMIT");
  for (const auto& [metric, value] : {std::pair("maybe_count_total", 5000),
                                      {"cache_hit_count_total", 5000},
                                      {"false_positive_count_total", 1000},
                                      {"cache_complete", 1},
                                      {"cache_digests", 4000}}) {
    EXPECT_EQ(server.Metric(metric), value) << metric;
  }
  EXPECT_THAT(server.Metric("cache_bytes"),
              testing::AllOf(testing::Gt(32 * 4000), testing::Le(40 * 4000)));
  EXPECT_TRUE(Prints(server.Cli({"status"}), "known set       complete"));
  EXPECT_EQ(Serve(kNoCache).Metric("cache_bytes"), 0);
}

TEST_F(ExactSets, StopAnsweringSoonAfterTheDatabaseDoes) {
  Add("a");
  const Server& server = Serve();
  db.Stop();
  EXPECT_TRUE(
      Eventually([&] { return absl::IsUnavailable(server->Ask(Samples("a", 1)).status()); }, 20s));
  EXPECT_FALSE(server->Has(Sample("absent")));
}

TEST_F(ExactSets, TakeNoMemoryForACatalogThatDoesNotFit) {
  Add("a", 20'000);
  const Server& server = Serve({"--max-cache-bytes", "64KiB"});
  EXPECT_EQ(server->CountPresent(Samples("a", 21'000)), 20'000);
  EXPECT_EQ(server.Metric("cache_bytes"), 0);
  EXPECT_EQ(server.Metric("cache_complete"), 0);
  EXPECT_TRUE(Prints(server.Cli({"status"}), "known set       not loaded"));
}

}  // namespace

}  // namespace artifact_bloom
