#include <future>

#include "bench/service/bench.h"
#include "bench/service/peers.h"
#include "tests/support/samples.h"

namespace artifact_bloom {
namespace {

void BenchUpdates(const BenchOptions& options, const Server& server, const Postgres& db) {
  // It has four questions for each digest of a store, and none may be asked twice.
  Workload fresh(std::max<uint64_t>(options.digests, 100'000), {.absent_prefix = "written"});
  PrintHeader({"Writes of one digest, fsync on", "`Update` a second", "bare `INSERT`", "Ratio"});
  for (const auto& [call, name] : {std::pair(GrpcCall::kUpdateWithId, "with a write id"),
                                   {GrpcCall::kUpdate, "without one"}}) {
    for (const size_t callers : {1, 64}) {
      const auto [ours, bare] =
          MedianRates(options, fresh, callers, *GrpcPeer(server.address(), call),
                      *PostgresPeer(db.url(), callers, PostgresCall::kInsert));
      PrintRow(
          {Cat(name, ", ", callers, " in flight"), Short(ours), Short(bare), Short(ours / bare)});
    }
  }
}

// The longest that a single write takes during an import is the time under the lock.
void BenchImportStall(const BenchOptions& options, const Postgres& db) {
  const uint64_t count = options.digests * 3 / 10;
  const TempDir folder;
  const std::string listing = WriteFile(folder / "listing", HexLines(Samples("imported", count)));
  const Server server({"--database", NewDatabase(db, "stall"), "--write-timeout", "1h"});
  Api api = server.api();
  api.deadline = 1h;
  PrintHeader({Cat("`add --from` of ", Short(static_cast<double>(count)), " digests"), "Seconds",
               "Longest single write meanwhile"});
  uint64_t written = 0;
  for (const char* row : {"all new", "all present"}) {
    auto import = std::async(std::launch::async, [&] {
      return SecondsFor(
          [&] { MustExecute({kProgram, "add", "--from", listing, "--server", server.address()}); });
    });
    double longest_s = 0;
    while (import.wait_for(50ms) != std::future_status::ready) {
      longest_s = std::max(longest_s, SecondsFor([&] {
                             static_cast<void>(api.Update(Samples("single", 1, written++)).value());
                           }));
    }
    PrintRow({row, Short(import.get()), Short(longest_s)});
  }
}

}  // namespace

void BenchWrites(const BenchOptions& options, const Postgres& db) {
  {
    const Server server({"--database", db.url()});
    server.AwaitFilter();
    BenchUpdates(options, server, db);
  }
  BenchImportStall(options, db);
}

}  // namespace artifact_bloom
