#include "bench/service/bench.h"

namespace artifact_bloom {

void BenchExport(const BenchOptions& options, const Postgres& db) {
  const Server server({"--database", db.url()});
  server.AwaitFilter();
  const TempDir folder;
  PrintHeader({Cat("Of ", Short(static_cast<double>(options.digests)), " digests"), "Seconds",
               "Command's peak, MiB"});
  for (const auto& [name, command] : {std::pair("`export`", "export >\"$1\""),
                                      {"`diff` with that", "diff --from \"$1\""},
                                      {"`changes --since 0`", "changes --since 0 >\"$1\""}}) {
    double peak_kib = 0;
    const double seconds = SecondsFor([&] {
      Process process({"sh", "-c", Cat("exec \"$0\" ", command, " --server ", server.address()),
                       kProgram, folder / "output"});
      while (process.IsRunning() && SleepFor(10ms, {}))
        peak_kib = std::max(peak_kib, process.Figure("VmHWM"));
      if (const Outcome outcome = process.Wait(); outcome.exit_code != 0)
        throw std::runtime_error(outcome.err);
    });
    PrintRow({name, Short(seconds), Short(peak_kib / 1024)});
  }
}

}  // namespace artifact_bloom
