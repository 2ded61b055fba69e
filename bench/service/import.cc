#include "absl/strings/str_join.h"
#include "bench/service/bench.h"
#include "tests/support/samples.h"

namespace artifact_bloom {

void BenchImport(const BenchOptions& options, const Postgres& db) {
  const TempDir folder;
  {
    std::ofstream listing(folder / "listing");
    for (uint64_t i = 0; i < options.digests; ++i) listing << Sample(kMembers, i).Hex() << '\n';
  }
  MustExecute({kProgram, "init", "--database", db.url()});
  Server server({"--database", db.url()});
  const double ours_s = SecondsFor([&] {
    MustExecute({kProgram, "add", "--from", folder / "listing", "--server", server.address()});
  });
  server.Stop();
  db("VACUUM ANALYZE");
  const double catalog_bytes =
      std::stod(db("SELECT pg_total_relation_size('artifact_bloom.digests')"));

  db(Cat("CREATE TABLE plain (digest bytea PRIMARY KEY); CREATE UNLOGGED TABLE staged AS SELECT ",
         SqlSample(kMembers), " FROM generate_series(0, ", options.digests - 1, ") i"));
  const double bare_s = SecondsFor([&] { db("INSERT INTO plain SELECT * FROM staged"); });
  for (const char* statement :
       {"DROP TABLE staged", "REINDEX TABLE plain", "VACUUM ANALYZE plain", "CHECKPOINT"})
    db(statement);

  const auto count = static_cast<double>(options.digests);
  PrintHeader({"Import, digests a second", "`add --from`", "bare `INSERT ... SELECT`", "Ratio",
               "Database bytes a digest"});
  PrintRow({"one run", Short(count / ours_s), Short(count / bare_s), Short(bare_s / ours_s),
            Short(catalog_bytes / count)});
}

void BenchImportInParts(const BenchOptions& options, const Postgres& db) {
  const TempDir folder;
  const uint64_t count = options.digests * 3 / 10;
  WriteFile(folder / "listing", HexLines(Samples("imported", count)));
  PrintHeader({Cat(Short(static_cast<double>(count)), " new digests, one run"), "Seconds",
               "Longest single write meanwhile, s"});
  int databases = 0;
  for (const Strings& command : {Strings{"add"}, Strings{"add", "--in-parts"},
                                 Strings{"replace", "--in-parts", "--force"}}) {
    const Server server({"--database", NewDatabase(db, Cat("parts", ++databases)),
                         "--write-timeout", "1h", "--snapshot-dir", folder / Cat(databases)});
    Api patient = server.api();
    patient.deadline = 1h;
    Process import(Strings{kProgram} + command +
                   Strings{"--from", folder / "listing", "--server", server.address()});
    double longest_s = 0;
    const double seconds = SecondsFor([&] {
      for (uint64_t i = 0; import.IsRunning(); ++i) {
        const auto write = [&] {
          static_cast<void>(patient.Update(Samples("small", 1, i)).value());
        };
        longest_s = std::max(longest_s, SecondsFor(write));
        std::this_thread::sleep_for(50ms);
      }
    });
    if (const Outcome outcome = import.Wait(); outcome.exit_code != 0)
      throw std::runtime_error(outcome.err);
    PrintRow({absl::StrJoin(command, " "), Short(seconds), Short(longest_s)});
  }
}

}  // namespace artifact_bloom
