#include "bench/service/bench.h"
#include "bench/service/peers.h"
#include "src/snapshot/known_set.h"
#include "tests/support/samples.h"

namespace artifact_bloom {
namespace {

// Builds the indexes afterwards, which is several times faster than an import.
void FillDirectly(Sql& sql, uint64_t count) {
  const std::string indexes =
      sql("SELECT string_agg(indexdef, ';') FROM pg_indexes WHERE schemaname = 'artifact_bloom' "
          "AND indexname LIKE 'digests\\_%'");
  sql("ALTER TABLE artifact_bloom.digests DROP CONSTRAINT digests_pkey, SET UNLOGGED;"
      "DROP INDEX artifact_bloom.digests_added, artifact_bloom.digests_removed");
  sql(Cat("INSERT INTO artifact_bloom.digests (catalog_id, added_version, digest) SELECT 1, 1, ",
          SqlSample(kMembers), " FROM (SELECT generate_series(0, ", count - 1, ") AS i) numbers;",
          indexes, "; SELECT artifact_bloom.commit_version(c, ", count,
          ", 0) FROM artifact_bloom.catalogs c"));
  sql("VACUUM ANALYZE artifact_bloom.digests");
}

}  // namespace

void BenchSizing(const BenchOptions& options, const Postgres& db) {
  const std::string url = NewDatabase(db, "sizing");
  Sql sql(url);
  FillDirectly(sql, options.digests);
  const auto mib = [](double bytes) { return Cat(std::lround(bytes / (1 << 20)), " MiB"); };
  const uint64_t enough = KnownSet::kFixedBytes + (options.digests * KnownSet::kBytesPerDigest);
  std::optional<Server> started;
  const double load_s = SecondsFor([&] {
    started.emplace(Strings{"--database", url, "--max-cache-bytes", Cat(enough)});
    Eventually([&] { return started->Metric("cache_complete") == 1; }, 1h);
  });
  Server& server = started.value();  // NOLINT(bugprone-unchecked-optional-access): it is set above.
  const double resident = 1024 * server.process().Figure("VmRSS");
  const auto rate = [&](double present_share) {
    Workload workload(options.digests, {present_share});
    return Short(
        workload.Run(*GrpcPeer(server.address()), 1000, 4, options.rounds * options.duration())
            .digests_per_s);
  };
  const Strings rates = {rate(0), rate(1)};
  Api patient = server.api();
  patient.deadline = 1h;
  if (const Status rebuilt = patient.Rebuild(); !rebuilt.ok())
    throw std::runtime_error(Cat(rebuilt));
  PrintHeader({"Digests", "Filter", "Known set", "Resident", "Peak, with a rescan",
               "Absent a second", "Present a second", "Cold load", "Database"});
  PrintRow(Strings{Short(static_cast<double>(options.digests)), mib(server.Metric("bit_count") / 8),
                   mib(server.Metric("cache_bytes")), mib(resident),
                   mib(1024 * server.process().Figure("VmHWM"))} +
           rates +
           Strings{Short(load_s) + " s",
                   mib(sql.Number("SELECT pg_total_relation_size('artifact_bloom.digests')"))});
}

}  // namespace artifact_bloom
