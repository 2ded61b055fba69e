#include "tests/system/fixture.h"

namespace artifact_bloom {
namespace {

using KnownSets = System;

TEST_F(KnownSets, AnswerPresentWithoutTheTableAndShowInStatusAndMetrics) {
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

TEST_F(KnownSets, HoldTheHotDigestsOfACatalogThatDoesNotFit) {
  Add("a", 20'000);
  const Server& server = Serve({"--max-cache-bytes", "64KiB"});
  const auto hits_for = [&](const std::vector<Digest>& digests) {
    const double before = server.Metric("cache_hit_count_total");
    EXPECT_EQ(server->CountPresent(digests), digests.size());
    // What the lookup found has entered the set once a later poll is processed.
    EXPECT_EQ(server->CountPresent({}, Latest()), 0);
    return server.Metric("cache_hit_count_total") - before;
  };
  hits_for(Samples("a", 5000, 1000));
  ASSERT_TRUE(Eventually([&] { return hits_for(Samples("a", 200)) >= 195; }));
  hits_for(Samples("a", 14'000, 6000));
  EXPECT_GE(hits_for(Samples("a", 200)), 180);
  EXPECT_LE(server.Metric("cache_bytes"), 64 << 10);
  EXPECT_EQ(server.Metric("cache_complete"), 0);
  Remove("a", 100);
  EXPECT_EQ(server->CountPresent(Samples("a", 200), Latest()), 100);
}

TEST_F(KnownSets, StopAnsweringSoonAfterTheDatabaseDoes) {
  Add("a");
  const Server& server = Serve();
  db.Stop();
  EXPECT_TRUE(
      Eventually([&] { return absl::IsUnavailable(server->Ask(Samples("a", 1)).status()); }, 20s));
  EXPECT_FALSE(server->Has(Sample("absent")));
}

}  // namespace

}  // namespace artifact_bloom
