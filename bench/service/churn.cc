#include <future>

#include "bench/service/bench.h"
#include "bench/service/peers.h"
#include "tests/support/samples.h"

namespace artifact_bloom {
namespace {

using VersionTimes = std::vector<std::pair<uint64_t, TimePoint>>;

// When each commit returned.
VersionTimes WriteAHundredASecond(const std::string& url, TimePoint end) {
  VersionTimes commits;
  Sql sql(url);
  for (TimePoint due = Clock::Real().Now(); due < end; due += 10ms) {
    std::this_thread::sleep_until(due);
    const uint64_t version = std::stoull(
        sql("SELECT artifact_bloom.add('default', ARRAY[sha256(uuid_send(gen_random_uuid()))])"));
    commits.emplace_back(version, Clock::Real().Now());
  }
  return commits;
}

// The versions that cached reads named, about a millisecond apart, until the last commit shows.
VersionTimes WatchVersions(const Server& server, TimePoint end,
                           const std::shared_future<VersionTimes>& commits) {
  VersionTimes seen;
  const auto has_seen_all = [&] {
    if (seen.empty() || commits.wait_for(0s) != std::future_status::ready) return false;
    return commits.get().empty() || seen.back().first >= commits.get().back().first;
  };
  while (Clock::Real().Now() < end || !has_seen_all()) {
    if (Clock::Real().Now() > end + 1min) throw std::runtime_error("a write never became visible");
    const uint64_t version = server->Ask(std::span<const Digest>()).value().revision.version;
    seen.emplace_back(version, Clock::Real().Now());
    std::this_thread::sleep_for(1ms);
  }
  return seen;
}

std::vector<double> DelaysMs(const VersionTimes& commits, const VersionTimes& seen) {
  std::vector<double> delays;
  for (const auto& [version, committed_at] : commits) {
    const auto first =
        std::ranges::lower_bound(seen, version, {}, &VersionTimes::value_type::first);
    delays.push_back(std::max(0.0, 1000 * ToSeconds(first->second - committed_at)));
  }
  return delays;
}

// What the writer alone costs reads on this machine: the empty server follows nothing.
double EmptyServerShare(const BenchOptions& options, const Postgres& db, Workload& workload) {
  const int port = FreePort();
  const Process server(EmptyServerCommand(port));
  Eventually([&] { return IsListening(port); });
  const auto peer = GrpcPeer(LoopbackAddress(port), GrpcCall::kReadOfEmptyServer);
  std::array<std::vector<double>, 2> rates;
  for (int turn = 0; turn < 2 * options.rounds; ++turn) {
    const TimePoint end = Clock::Real().Now() + options.duration();
    auto writing = std::async(std::launch::async, [&] {
      if (turn % 2 == 1) WriteAHundredASecond(db.url(), end);
    });
    rates[turn % 2].push_back(workload.Run(*peer, 1000, 4, options.duration()).digests_per_s);
    writing.get();
  }
  return Median(rates[1]) / Median(rates[0]);
}

}  // namespace

void BenchChurn(const BenchOptions& options, const Postgres& db) {
  Workload workload(options.digests, {.present_share = 0.95});
  const double empty_share = EmptyServerShare(options, db, workload);
  const Server server({"--database", db.url()});
  server.AwaitFilter();
  const auto peer = GrpcPeer(server.address());
  // The first is the idle rate. The rounds alternate, so that all meet the same noise.
  const std::array<const char*, 3> rows = {"nothing else", "100 writes a second",
                                           "those, and one rescan after another"};
  std::array<std::vector<double>, 3> rates;
  std::array<std::vector<double>, 3> delays;
  for (int round = 0; round < options.rounds; ++round) {
    for (size_t row = 0; row < rows.size(); ++row) {
      const TimePoint end = Clock::Real().Now() + options.duration();
      const std::shared_future<VersionTimes> commits = std::async(std::launch::async, [&] {
        return row > 0 ? WriteAHundredASecond(db.url(), end) : VersionTimes();
      });
      auto seen =
          std::async(std::launch::async, [&] { return WatchVersions(server, end, commits); });
      auto rescanning = std::async(std::launch::async, [&] {
        while (row == 2 && Clock::Real().Now() < end) {
          if (const Status rebuilt = server->Rebuild(); !rebuilt.ok())
            throw std::runtime_error(Cat(rebuilt));
        }
      });
      rates[row].push_back(workload.Run(*peer, 1000, 4, options.duration()).digests_per_s);
      rescanning.get();
      std::ranges::copy(DelaysMs(commits.get(), seen.get()), std::back_inserter(delays[row]));
    }
  }
  PrintHeader({"Batches of 1,000, 95% present, during", "Digests a second", "÷ idle",
               "Commit to visible, p50 ms", "p99 ms"});
  for (size_t row = 0; row < rows.size(); ++row) {
    PrintRow({rows[row], Short(Median(rates[row])), Short(Median(rates[row]) / Median(rates[0])),
              row == 0 ? "" : Short(Median(delays[row])),
              row == 0 ? "" : Short(Percentile(delays[row], 0.99))});
  }
  PrintRow({"100 writes a second, for the empty gRPC server", "", Short(empty_share), "", ""});
}

}  // namespace artifact_bloom
