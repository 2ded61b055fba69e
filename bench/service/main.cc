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
  Strings parts = {"load",   "reads",  "http",   "export", "skew",  "churn",
                   "writes", "attach", "sizing", "feeds",  "resync"};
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
  app.add_option("--chart", options.chart, "An SVG file to draw");
  app.add_option("--only", parts, "The parts to run")
      ->check(CLI::IsMember(parts + Strings{"clients"}));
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
  const Postgres db(
      {"fsync=on",
       Cat("shared_buffers=", std::min<uint64_t>(128 + (options.digests / 3000), 4096), "MB"),
       "max_wal_size=16GB", "checkpoint_timeout=1h", "maintenance_work_mem=512MB"});
  std::cout << WithCommas(options.digests) << " digests, " << AvailableCores()
            << " cores, PostgreSQL " << db("SHOW server_version") << ", medians of "
            << options.rounds << " rounds\n";
  const auto needs_import = [](const std::string& part) {
    return std::ranges::count(Strings{"load", "reads", "http", "export", "skew", "churn", "writes"},
                              part) > 0;
  };
  if (std::ranges::any_of(parts, needs_import)) BenchImport(options, db);
  for (const auto& [name, run] : {std::pair("load", &BenchLoad),
                                  {"reads", BenchReads},
                                  {"http", BenchHttp},
                                  {"export", BenchExport},
                                  {"skew", BenchSkew},
                                  {"churn", BenchChurn},
                                  {"writes", BenchWrites},
                                  {"attach", BenchAttach},
                                  {"sizing", BenchSizing},
                                  {"feeds", BenchFeeds},
                                  {"resync", BenchResync},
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
