#include "bench/service/bench.h"
#include "bench/service/peers.h"
#include "src/refresh/cache_budget.h"

namespace artifact_bloom {

// Callers choose their digests, and so can defeat a directory that expects them to be spread
// evenly.
void BenchSharedPrefix(const BenchOptions& options, const Postgres& db) {
  const uint64_t count = std::min<uint64_t>(options.digests, 1'000'000);
  const std::array<size_t, 2> zeroed_bytes = {0, 8};
  Strings urls;
  for (const size_t zeroed : zeroed_bytes) {
    Sql sql(urls.emplace_back(NewDatabase(db, Cat("prefix_of_", zeroed))));
    FillDirectly(sql, count,
                 Cat("overlay(", SqlSample(kMembers), " placing decode(repeat('00', ", zeroed,
                     "), 'hex') from 1)"));
  }
  PrintHeader({Cat(Short(static_cast<double>(count)), " digests, batches of 1,000, present"),
               "Digests a second", "If all share 8 bytes", "Cost ÷ the usual"});
  const uint64_t enough = CacheBudget::BytesToHold(count);
  for (const auto& [name, budget] : {std::pair("in memory", enough), {"on disk", enough / 10}}) {
    std::array<std::vector<double>, 2> rates;
    for (size_t i = 0; i < rates.size(); ++i) {
      const TempDir folder;
      const Server server({"--database", urls[i], "--snapshot-dir", folder.path(),
                           "--max-cache-bytes", Cat(budget)});
      server.AwaitFilter();
      Workload workload(count, {.present_share = 1, .zeroed_bytes = zeroed_bytes[i]});
      const auto peer = GrpcPeer(server.address());
      for (int round = 0; round < options.rounds; ++round)
        rates[i].push_back(workload.Run(*peer, 1000, 4, options.duration()).digests_per_s);
    }
    PrintRow({name, Short(Median(rates[0])), Short(Median(rates[1])),
              Short(Median(rates[0]) / Median(rates[1]))});
  }
}

}  // namespace artifact_bloom
