#include "tests/system/fixture.h"

namespace artifact_bloom {
namespace {

class ManyCatalogs : public System {
 public:
  ManyCatalogs() {
    db("SELECT artifact_bloom.create_catalog('c' || i) FROM generate_series(1, 60) i;"
       "SELECT artifact_bloom.add('c' || i, ARRAY[" +
       SqlSample("a") + "]) FROM generate_series(1, 60) i");
  }
};

TEST_F(ManyCatalogs, AreFollowedByPollsAlone) {
  const Server& server = Serve({"--poll-only", "--max-staleness", "1s"});
  server.AwaitFilter("c60");
  db(Cat("SELECT artifact_bloom.remove('c7', ", SqlSamples("a", 1, 7), ")"));
  EXPECT_TRUE(Eventually([&] { return !ApiFor(server, "c7").Has(Sample("a", 7)); }, 5s));
  db("CREATE TABLE blobs (digest text)");
  ASSERT_TRUE(
      Prints(Admin({"attach", "--catalog", "default", "--table", "blobs", "--digest", "digest"})));
  db(Cat("INSERT INTO blobs VALUES ('", Sample("b").Hex(), "')"));
  EXPECT_TRUE(Eventually([&] { return server->Has(Sample("b")); }, 5s));

  std::this_thread::sleep_for(1500ms);
  EXPECT_TRUE(ApiFor(server, "c9").Has(Sample("a", 9)));
  EXPECT_EQ(server.Metric("unfiltered_count_total", "c9"), 0);
}

TEST_F(ManyCatalogs, CostTheQueriesOfEachSecondNoCallForEachOfThem) {
  Sql sql(db.url());
  sql("BEGIN; SET LOCAL track_functions = 'pl'");
  for (const char* function : {"collection_states", "feed_summaries", "lock_holders"})
    sql(Cat("SELECT count(*) FROM artifact_bloom.", function, "()"));
  EXPECT_LT(sql.Number("SELECT sum(calls) FROM pg_stat_xact_user_functions"), 10);
}

TEST_F(ManyCatalogs, HaveSeriesOnlyUpToTheLimitAndTheBusiestComeFirst) {
  const Server& server = Start(db.url(), {"--metrics-max-catalogs", "2"});
  for (const char* busy : {"c31", "c44"}) ApiFor(server, busy).CountPresent(Samples("a", 100));
  const std::string metrics = server.Get("/metrics").body;
  EXPECT_THAT(metrics, HasSubstr("\nartifact_bloom_catalogs 61\n"));
  EXPECT_THAT(metrics, HasSubstr("\nartifact_bloom_catalogs_omitted 59\n"));
  EXPECT_EQ(server.Metric("live_digests", "c31") + server.Metric("live_digests", "c44"), 2);
  EXPECT_EQ(server.Metric("live_digests", "c1"), -1);
}

using DatabaseSize = System;

TEST_F(DatabaseSize, LevelsOffUnderSteadyChurnAndShrinksAfterADropAndAVacuumFull) {
  constexpr uint64_t kStep = 2000;
  const Server& server = Serve({"--read-only"});
  const auto size = [&] {
    return nlohmann::json::parse(server.Cli({"status", "--json"}).out)["database_size_bytes"]
        .get<double>();
  };
  Add("a", 5 * kStep);
  std::vector<double> sizes;
  // Each round replaces a fifth of the digests, and stands for one retention period.
  for (uint64_t round = 0; round < 30; ++round) {
    Remove("a", kStep, round * kStep);
    Add("a", kStep, (round + 5) * kStep);
    Prune();
    db("VACUUM artifact_bloom.digests");
    if (round % 15 == 14) sizes.push_back(size());
  }
  EXPECT_GT(sizes[0], 5 * kStep * 100);
  EXPECT_LT(sizes[1], 1.15 * sizes[0]);
  const double tables =
      Sql(db.url()).Number("SELECT sum(pg_total_relation_size(relid)) FROM pg_stat_user_tables");
  EXPECT_NEAR(size(), tables, tables / 10);

  db("SELECT artifact_bloom.drop_catalog('default', true)");
  Prune();
  db("VACUUM FULL artifact_bloom.digests");
  EXPECT_LT(size(), sizes[0] / 3);
  EXPECT_THAT(server.Get("/metrics").body, HasSubstr("\nartifact_bloom_database_size_bytes "));
}

}  // namespace
}  // namespace artifact_bloom
