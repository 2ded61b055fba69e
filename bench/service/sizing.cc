#include "bench/service/bench.h"
#include "bench/service/peers.h"
#include "src/refresh/cache_budget.h"
#include "tests/support/samples.h"

namespace artifact_bloom {

void FillDirectly(Sql& sql, uint64_t count, const std::string& digest_of_i) {
  const std::string indexes =
      sql("SELECT string_agg(indexdef, ';') FROM pg_indexes WHERE schemaname = 'artifact_bloom' "
          "AND indexname LIKE 'digests\\_%'");
  sql("ALTER TABLE artifact_bloom.digests DROP CONSTRAINT digests_pkey, SET UNLOGGED;"
      "DROP INDEX artifact_bloom.digests_added, artifact_bloom.digests_removed");
  sql(Cat("INSERT INTO artifact_bloom.digests (catalog_id, added_version, digest) SELECT 1, 1, ",
          digest_of_i, " FROM (SELECT generate_series(0, ", count - 1, ") AS i) numbers;", indexes,
          "; SELECT artifact_bloom.commit_version(c, ", count,
          ", 0) FROM artifact_bloom.catalogs c"));
  sql("VACUUM ANALYZE artifact_bloom.digests");
}

void BenchSizing(const BenchOptions& options, const Postgres& db) {
  const std::string url = NewDatabase(db, "sizing");
  Sql sql(url);
  FillDirectly(sql, options.digests, SqlSample(kMembers));
  const auto count = static_cast<double>(options.digests);
  PrintHeader({Cat(Short(count), " digests, one run"), "Own memory, bytes a digest", "Cold load, s",
               "Restart, s", "Restart with unmerged changes, s", "Absent a second",
               "Present a second", "Folder, bytes a digest", "Database, bytes a digest"});
  const uint64_t enough = CacheBudget::BytesToHold(2 * options.digests);
  for (const auto& [name, budget] : {std::pair("on disk", enough / 20), {"in memory", enough}}) {
    const TempDir folder;
    std::optional<Server> started;
    // Until "present" needs no query.
    const auto start = [&] {
      if (started) started->Stop();
      return SecondsFor([&] {
        started.emplace(Strings{"--database", url, "--snapshot-dir", folder.path(),
                                "--max-cache-bytes", Cat(budget)});
        Eventually([&] { return started->Metric("cache_complete") == 1; }, 1h);
      });
    };
    const double cold_s = start();
    Server& server = started.value();  // NOLINT(bugprone-unchecked-optional-access): it is started.
    const auto rate = [&](double present_share) {
      Workload workload(options.digests, {present_share});
      return Short(
          workload.Run(*GrpcPeer(server.address()), 1000, 4, options.rounds * options.duration())
              .digests_per_s);
    };
    const Strings rates = {rate(0), rate(1)};
    const double own_bytes = 1024 * server.process().Figure("RssAnon");
    const double folder_bytes =
        server.Metric("digest_file_bytes") + (server.Metric("bit_count") / 8);
    const double restart_s = start();
    // Just short of what starts a merge, and so the most that a restart has to follow.
    const uint64_t unmerged = std::min<uint64_t>(options.digests / 100, 250'000);
    sql(Cat("SELECT artifact_bloom.add('default', ", SqlSamples(name, unmerged), ")"));
    const double later_restart_s = start();
    if (server.log().contains("scan")) throw std::runtime_error(server.log());
    PrintRow(Strings{name, Short(own_bytes / count), Short(cold_s), Short(restart_s),
                     Short(later_restart_s)} +
             rates +
             Strings{Short(folder_bytes / count),
                     Short(sql.Number("SELECT artifact_bloom.schema_size()") / count)});
  }
}

}  // namespace artifact_bloom
