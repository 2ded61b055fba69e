#include <absl/synchronization/mutex.h>

#include <CLI/CLI.hpp>
#include <csignal>

#include "bench/service/bench.h"
#include "bench/service/peers.h"
#include "src/util/executor.h"

namespace artifact_bloom {
namespace {

int Main(int argc, char** argv) {
  BenchOptions options;
  Strings parts = {"load",  "reads",  "redis",    "leases",  "http",   "export", "skew",
                   "churn", "writes", "collect",  "attach",  "sizing", "feeds",  "resync",
                   "parts", "idle",   "watchers", "servers", "prefix"};
  std::string empty_server;
  CLI::App app("Runs artifact-bloom and its peers in turn on loopback, and checks every answer.",
               "scripts/bench");
  app.option_defaults()->always_capture_default();
  app.add_option("--digests", options.digests, "In every store")
      ->check(CLI::Range(10'000, 1'000'000'000));
  app.add_option("--rounds", options.rounds, "To take the median of")->check(CLI::Range(1, 100));
  app.add_option("--seconds", options.seconds, "For each peer in each round")
      ->check(CLI::Range(0.01, 600.0));
  app.add_option("--bloom-redis", options.bloom_redis, "HOST:PORT of a Redis that has BF.MEXISTS");
  app.add_option("--valkey", options.valkey, "The program valkey-server, for the part redis");
  app.add_option("--chart", options.chart, "An SVG file to draw");
  app.add_option("--previous", options.previous,
                 "An earlier release's program, for the parts previous-reads and previous-writes");
  app.add_option("--only", parts, "The parts to run")
      ->check(CLI::IsMember(parts +
                            Strings{"clients", "registry", "previous-reads", "previous-writes"}));
  app.add_option("--empty-server", empty_server)->group("");
  CLI11_PARSE(app, argc, argv);
  // As the server does; this is for the client and the empty server.
  absl::SetMutexDeadlockDetectionMode(absl::OnDeadlockCycle::kIgnore);
  if (!empty_server.empty()) {
    RunEmptyServer(empty_server);
    return 0;
  }

  std::signal(SIGPIPE, SIG_IGN);
  // Enough for the catalog and the peer's table to stay warm together, up to 12M digests.
  Postgres db(
      {"fsync=on",
       Cat("shared_buffers=", std::min<uint64_t>(128 + (options.digests / 3000), 4096), "MB"),
       "max_wal_size=16GB", "checkpoint_timeout=1h", "maintenance_work_mem=512MB"});
  std::cout << WithCommas(options.digests) << " digests, " << AvailableCores()
            << " cores, PostgreSQL " << db("SHOW server_version") << ", medians of "
            << options.rounds << " rounds\n";
  const auto needs_import = [](const std::string& part) {
    return std::ranges::count(Strings{"load", "reads", "redis", "leases", "http", "export", "skew",
                                      "churn", "writes", "collect"},
                              part) > 0;
  };
  if (std::ranges::any_of(parts, needs_import)) BenchImport(options, db);
  using Part = std::pair<const char*, std::function<void(const BenchOptions&, Postgres&)>>;
  for (const auto& [name, run] : {Part("load", BenchLoad),
                                  {"reads", BenchReads},
                                  {"redis", BenchRedis},
                                  {"leases", BenchLeases},
                                  {"http", BenchHttp},
                                  {"export", BenchExport},
                                  {"skew", BenchBeyondMemory},
                                  {"churn", BenchChurn},
                                  {"writes", BenchWrites},
                                  {"collect", BenchCollect},
                                  {"previous-reads", BenchPreviousReads},
                                  {"previous-writes", BenchPreviousWrites},
                                  {"prefix", BenchSharedPrefix},
                                  {"registry", BenchRegistry},
                                  {"attach", BenchAttach},
                                  {"sizing", BenchSizing},
                                  {"feeds", BenchFeeds},
                                  {"resync", BenchResync},
                                  {"parts", BenchImportInParts},
                                  {"idle", BenchIdleCatalogs},
                                  {"watchers", BenchWatchers},
                                  {"servers", BenchManyServers},
                                  {"clients", BenchClients}}) {
    if (std::ranges::count(parts, name) > 0) run(options, db);
  }
  return 0;
}

}  // namespace

}  // namespace artifact_bloom

int main(int argc, char** argv) {
  try {
    return artifact_bloom::Main(argc, argv);
  } catch (const std::exception& error) {
    std::cerr << "benchmark: " << error.what() << '\n';
    return 2;
  }
}
