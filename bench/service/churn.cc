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

// The versions that default reads named, about a millisecond apart.
VersionTimes WatchVersions(const Server& server, TimePoint end) {
  VersionTimes seen;
  while (Clock::Real().Now() < end) {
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
    if (first == seen.end())
      throw std::runtime_error("a write was not visible a second after the last one");
    delays.push_back(std::max(0.0, 1000 * ToSeconds(first->second - committed_at)));
  }
  return delays;
}

}  // namespace

void BenchChurn(const BenchOptions& options, const Postgres& db) {
  const Server server({"--database", db.url()});
  server.AwaitFilter();
  Workload workload(options.digests, 0);
  const auto peer = GrpcPeer(server.address());
  const Duration duration = options.rounds * options.duration();
  PrintHeader({"Batches of 1,000, all absent, during", "Digests a second", "p99 ms",
               "Commit to visible, p50 ms", "p99 ms"});
  const Measurement quiet = workload.Run(*peer, 1000, 4, duration);
  PrintRow({"nothing else", Short(quiet.digests_per_s), Short(quiet.p99_ms), "", ""});

  for (const bool rescans : {false, true}) {
    const TimePoint end = Clock::Real().Now() + duration;
    auto commits =
        std::async(std::launch::async, [&] { return WriteAHundredASecond(db.url(), end); });
    auto seen = std::async(std::launch::async, [&] { return WatchVersions(server, end + 1s); });
    auto rescanning = std::async(std::launch::async, [&] {
      while (rescans && Clock::Real().Now() < end) {
        if (const Status rebuilt = server->Rebuild(); !rebuilt.ok())
          throw std::runtime_error(Cat(rebuilt));
      }
    });
    const Measurement busy = workload.Run(*peer, 1000, 4, duration);
    rescanning.get();
    const std::vector<double> delays = DelaysMs(commits.get(), seen.get());
    PrintRow({rescans ? "those, and one rescan after another" : "100 writes a second",
              Short(busy.digests_per_s), Short(busy.p99_ms), Short(Median(delays)),
              Short(Percentile(delays, 0.99))});
  }
}

}  // namespace artifact_bloom
