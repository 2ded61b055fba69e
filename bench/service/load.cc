#include <libpq-fe.h>

#include <csignal>

#include "bench/service/bench.h"

namespace artifact_bloom {
namespace {

void CopyAndDiscard(const std::string& url, uint64_t expected_rows) {
  const std::unique_ptr<PGconn, void (*)(PGconn*)> connection(PQconnectdb(url.c_str()), PQfinish);
  PQclear(PQexec(connection.get(), "COPY plain TO STDOUT (FORMAT binary)"));
  uint64_t rows = 0;
  for (char* row = nullptr; PQgetCopyData(connection.get(), &row, 0) > 0; ++rows) PQfreemem(row);
  if (rows < expected_rows) throw std::runtime_error(PQerrorMessage(connection.get()));
}

// From the start of the process until its filter is in use.
double SecondsToLoad(const Postgres& db, const Strings& options, std::string_view origin) {
  std::optional<Process> server;
  const double seconds = SecondsFor([&] {
    server.emplace(Strings{kProgram, "serve", "--database", db.url(), "--listen", "127.0.0.1:0",
                           "--metrics-listen", "off"} +
                   options);
    while (!server->err().contains("filter ready") && server->IsRunning())
      std::this_thread::sleep_for(1ms);
  });
  if (const std::string log = server ? server->Stop(SIGTERM).err : ""; !log.contains(origin))
    throw std::runtime_error(log);
  return seconds;
}

}  // namespace

void BenchLoad(const BenchOptions& options, const Postgres& db) {
  std::array<std::vector<double>, 4> seconds;
  for (int round = 0; round < options.rounds; ++round) {
    const TempDir folder;
    const Strings with_file = {"--snapshot-dir", folder.path()};
    seconds[0].push_back(SecondsFor([&] { CopyAndDiscard(db.url(), options.digests); }));
    seconds[1].push_back(SecondsToLoad(db, with_file, "a scan"));
    seconds[2].push_back(SecondsToLoad(db, {"--scan-connections", "1"}, "a scan"));
    seconds[3].push_back(SecondsToLoad(db, with_file, "snapshot file"));
  }
  PrintHeader({"From process start to a filter in use", "Seconds", "Ratio"});
  const auto print = [&](const char* name, size_t row, size_t base, const char* base_name) {
    PrintRow({name, Short(Median(seconds[row])),
              Cat(Short(Median(seconds[row]) / Median(seconds[base])), " of ", base_name)});
  };
  PrintRow({"bare binary `COPY`", Short(Median(seconds[0])), ""});
  print("cold load", 1, 0, "the `COPY`");
  print("cold load on one connection", 2, 0, "the `COPY`");
  print("warm start", 3, 1, "the cold load");
}

}  // namespace artifact_bloom
