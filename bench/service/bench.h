#pragma once

#include <absl/strings/str_format.h>

#include <iostream>

#include "bench/service/contenders.h"
#include "tests/harness/postgres.h"
#include "tests/harness/server.h"

namespace artifact_bloom {

struct BenchOptions {
  uint64_t digests = 10'000'000;
  int rounds = 5;
  double seconds = 2;
  std::string bloom_redis;
  std::string valkey;
  std::string chart;
  std::string previous;

  Duration duration() const {
    return std::chrono::duration_cast<Duration>(std::chrono::duration<double>(seconds));
  }
};

// Each part prints its tables, as Markdown.
// Fills the catalog "default" and the peer's table `plain`, which the next group needs.
void BenchImport(const BenchOptions& options, const Postgres& db);
void BenchLoad(const BenchOptions& options, const Postgres& db);
void BenchRedis(const BenchOptions& options, const Postgres& db);
void BenchReads(const BenchOptions& options, const Postgres& db);
void BenchChurn(const BenchOptions& options, const Postgres& db);
void BenchBeyondMemory(const BenchOptions& options, Postgres& db);
void BenchWrites(const BenchOptions& options, const Postgres& db);
void BenchExport(const BenchOptions& options, const Postgres& db);
void BenchHttp(const BenchOptions& options, const Postgres& db);
void BenchLeases(const BenchOptions& options, const Postgres& db);
void BenchCollect(const BenchOptions& options, const Postgres& db);
// These make their own databases.
void BenchPreviousReads(const BenchOptions& options, const Postgres& db);
void BenchPreviousWrites(const BenchOptions& options, const Postgres& db);
void BenchRegistry(const BenchOptions& options, const Postgres& db);
void BenchSharedPrefix(const BenchOptions& options, const Postgres& db);
void BenchFeeds(const BenchOptions& options, const Postgres& db);
void BenchResync(const BenchOptions& options, const Postgres& db);
void BenchClients(const BenchOptions& options, const Postgres& db);
void BenchAttach(const BenchOptions& options, const Postgres& db);
void BenchSizing(const BenchOptions& options, const Postgres& db);
void BenchImportInParts(const BenchOptions& options, const Postgres& db);
void BenchIdleCatalogs(const BenchOptions& options, const Postgres& db);
void BenchWatchers(const BenchOptions& options, const Postgres& db);
void BenchManyServers(const BenchOptions& options, const Postgres& db);

// Returns the URL of a new database with the catalog "default".
inline std::string NewDatabase(const Postgres& db, const std::string& name,
                               const std::string& program = kProgram) {
  db("CREATE DATABASE " + name);
  const std::string url = db.url() + "?dbname=" + name;
  MustExecute({program, "init", "--database", url});
  return url;
}

// Fills the empty catalog "default" with the SQL expression's value for each `i` below `count`. It
// builds the indexes afterwards, which is several times faster than an import.
void FillDirectly(Sql& sql, uint64_t count, const std::string& digest_of_i);

inline Strings EmptyServerCommand(int port) {
  return {std::filesystem::read_symlink("/proc/self/exe"), "--empty-server", LoopbackAddress(port)};
}

// The rates of two peers that take turns with single digests.
inline std::pair<double, double> MedianRates(const BenchOptions& options, Workload& workload,
                                             size_t in_flight, Peer& first, Peer& second) {
  std::vector<double> first_rates;
  std::vector<double> second_rates;
  for (int round = 0; round < options.rounds; ++round) {
    first_rates.push_back(workload.Run(first, 1, in_flight, options.duration()).digests_per_s);
    second_rates.push_back(workload.Run(second, 1, in_flight, options.duration()).digests_per_s);
  }
  return {Median(first_rates), Median(second_rates)};
}

// Three significant digits, with k or M.
inline std::string Short(double value) {
  if (value >= 999'500) return absl::StrFormat("%.3gM", value / 1e6);
  return value >= 999.5 ? absl::StrFormat("%.3gk", value / 1e3) : absl::StrFormat("%.3g", value);
}

inline void PrintRow(const Strings& cells) {
  for (const std::string& cell : cells) std::cout << "| " << cell << ' ';
  std::cout << "|\n" << std::flush;
}

inline void PrintHeader(const Strings& cells) {
  std::cout << '\n';
  PrintRow(cells);
  PrintRow(Strings(cells.size(), "---"));
}

}  // namespace artifact_bloom
