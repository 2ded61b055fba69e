#include "bench/service/bench.h"
#include "bench/service/peers.h"
#include "tests/support/samples.h"

namespace artifact_bloom {

// Without leases, a store protects each blob that it finds from its collector by writing to its
// row.
void BenchLeases(const BenchOptions& options, const Postgres& db) {
  db("CREATE TABLE protected (digest bytea, used timestamptz) WITH (fillfactor = 90);"
     "INSERT INTO protected SELECT digest, now() FROM plain;"
     "ALTER TABLE protected ADD PRIMARY KEY (digest)");
  for (const char* statement : {"VACUUM ANALYZE protected", "CHECKPOINT"}) db(statement);
  const Server server({"--database", db.url()});
  const int empty_port = FreePort();
  const Process empty(EmptyServerCommand(empty_port));
  server.AwaitFilter();
  if (!Eventually([&] { return IsListening(empty_port); })) throw std::runtime_error(empty.err());

  Contenders contenders;
  contenders.Add("under a lease", GrpcPeer(server.address(), GrpcCall::kLeasedRead));
  contenders.Add("`latest`, which protects nothing",
                 GrpcPeer(server.address(), GrpcCall::kLatestRead));
  contenders.Add("PostgreSQL, by `UPDATE`", PostgresPeer(db.url(), 1, PostgresCall::kProtect));
  contenders.Add("empty gRPC server",
                 GrpcPeer(LoopbackAddress(empty_port), GrpcCall::kReadOfEmptyServer));
  Workload workload(options.digests, {.present_share = 0.95});
  contenders.Run(options, workload, 200, 1);
  contenders.Print("Batches of 200, 95% present, one caller, fsync on");

  // A backup of chunks that the store has already, in batches of 200.
  const uint64_t chunks = std::min<uint64_t>(options.digests, 100'000);
  const auto log_bytes_of = [&](const std::function<std::unique_ptr<Peer>()>& connect) {
    Workload backup(options.digests, {.present_share = 1, .seed = 1, .most_questions = chunks});
    db("CHECKPOINT");
    const std::string before = db("SELECT pg_current_wal_insert_lsn()");
    backup.RunOnce(*connect(), 200, 1);
    return HumanBytes(std::stoull(db(Cat("SELECT pg_current_wal_insert_lsn() - '", before, "'"))));
  };
  PrintHeader({Cat("An unchanged backup of ", WithCommas(chunks), " chunks"), "Write-ahead log"});
  PrintRow({"under a lease",
            log_bytes_of([&] { return GrpcPeer(server.address(), GrpcCall::kLeasedRead); })});
  PrintRow({"PostgreSQL, by `UPDATE`",
            log_bytes_of([&] { return PostgresPeer(db.url(), 1, PostgresCall::kProtect); })});
  db("DROP TABLE protected");
}

// This empties most of the catalog, so it comes after the parts that read it.
void BenchCollect(const BenchOptions& options, const Postgres& db) {
  const TempDir folder;
  const std::string references =
      WriteFile(folder / "references", HexLines(Samples(kMembers, options.digests / 10)));
  Server server({"--database", db.url(), "--max-cache-bytes", "0"});
  server.AwaitFilter();
  const std::string exported = folder / "exported";
  const double export_s = SecondsFor([&] {
    MustExecute({"sh", "-c", Cat(kProgram, " export --server ", server.address(), " >", exported)});
  });
  const double idle_s = SecondsFor([&] {
    MustExecute({kProgram, "collect", "--server", server.address(), "--referenced-command",
                 "cat " + exported, "--delete-command", "false"});
  });
  PrintHeader({"`collect` that finds no garbage", "Seconds", "`export`", "Ratio"});
  PrintRow({"one run", Short(idle_s), Short(export_s), Short(idle_s / export_s)});
  const double bare_s =
      SecondsFor([&] { db("DELETE FROM plain WHERE get_byte(digest, 0) < 230"); });

  const double server_kib_before = server.process().Figure("VmHWM");
  double command_kib = 0;
  double longest_write_s = 0;
  Process collect({kProgram, "collect", "--server", server.address(), "--force", "--grace", "0",
                   "--referenced-command", "cat " + references, "--delete-command",
                   "cat >/dev/null"});
  const double seconds = SecondsFor([&] {
    for (uint64_t i = 0; collect.IsRunning(); ++i) {
      command_kib = std::max(command_kib, collect.Figure("VmHWM"));
      const auto write = [&] {
        static_cast<void>(server->Update(Samples("during", 1, i)).value());
      };
      longest_write_s = std::max(longest_write_s, SecondsFor(write));
      std::this_thread::sleep_for(50ms);
    }
  });
  if (const Outcome outcome = collect.Wait(); outcome.exit_code != 0)
    throw std::runtime_error(outcome.err);
  PrintHeader({"`collect` of nine digests in ten", "Seconds", "A bare `DELETE`",
               "Longest single write meanwhile, s", "The command's peak MiB",
               "The server's peak MiB, before and after"});
  PrintRow(
      {"one run", Short(seconds), Short(bare_s), Short(longest_write_s), Short(command_kib / 1024),
       Cat(Short(server_kib_before / 1024), ", ", Short(server.process().Figure("VmHWM") / 1024))});
}

}  // namespace artifact_bloom
