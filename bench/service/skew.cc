#include "bench/service/bench.h"
#include "bench/service/peers.h"
#include "src/snapshot/known_set.h"

namespace artifact_bloom {

void BenchSkew(const BenchOptions& options, const Postgres& db) {
  constexpr size_t kBatch = 200;
  constexpr size_t kInFlight = 4;
  const uint64_t budget = options.digests / 10 * KnownSet::kBytesPerDigest;
  const Server server({"--database", db.url(), "--max-cache-bytes", Cat(budget)});
  server.AwaitFilter();
  const auto ours = GrpcPeer(server.address());
  const auto postgres = PostgresPeer(db.url(), kInFlight);
  // Each question is asked once: going round again would make cold digests look hot.
  const auto run = [&](Peer& peer, uint64_t seed) {
    return Workload(options.digests, {.present_share = 1, .is_skewed = true, .seed = seed})
        .RunOnce(peer, kBatch, kInFlight);
  };
  for (const uint64_t warm_up : {1, 2}) run(*ours, warm_up);
  const double hits = server.Metric("cache_hit_count_total");
  const double maybes = server.Metric("maybe_count_total");
  const double rate = run(*ours, 3).digests_per_s;
  const double saved = (server.Metric("cache_hit_count_total") - hits) /
                       (server.Metric("maybe_count_total") - maybes);
  PrintHeader({"Zipf, all present, a catalog ten times its budget", "Digests a second",
               "÷ PostgreSQL", "Lookups saved"});
  PrintRow({"batches of 200, 4 in flight", Short(rate),
            Short(rate / run(*postgres, 3).digests_per_s), Short(100 * saved) + "%"});
}

}  // namespace artifact_bloom
