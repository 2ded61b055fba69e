

#include <absl/strings/str_replace.h>

#include "bench/service/bench.h"
#include "bench/service/chart.h"
#include "bench/service/peers.h"
#include "tests/support/samples.h"

namespace artifact_bloom {
namespace {

struct Work {
  const char* name;
  size_t batch;
  size_t in_flight;
  double present_share;
  GrpcCall call = GrpcCall::kRead;
};

constexpr std::array<Work, 8> kWorks = {
    {{"`latest`, batches of 200, 95% present, one caller", 200, 1, 0.95, GrpcCall::kLatestRead},
     {"`latest`, batches of 200, 95% present", 200, 16, 0.95, GrpcCall::kLatestRead},
     {"Batches of 4, 95% present", 4, 32, 0.95},
     {"Batches of 1,000, all present", 1000, 4, 1},
     {"Batches of 1,000, 10% present", 1000, 4, 0.1},
     {"Batches of 1,000, all absent", 1000, 4, 0},
     {"Single, present", 1, 32, 1},
     {"Single, absent", 1, 32, 0}}};

struct Contender {
  std::string name;
  std::unique_ptr<Peer> peer;
  std::vector<Measurement> rounds;

  double MedianOf(double Measurement::* figure) const {
    std::vector<double> values;
    values.reserve(rounds.size());
    for (const Measurement& round : rounds) values.push_back(round.*figure);
    return Median(values);
  }
};

// Everything that is asked, running and filled.
class Stores {
 public:
  Stores(const BenchOptions& options, const Postgres& db) : options_(options), db_(db) {
    if (!Eventually([&] { return IsListening(redis_port_) && IsListening(empty_port_); }))
      throw std::runtime_error(redis_.err() + empty_.err());
    set_ =
        std::make_unique<RedisKey>(LoopbackAddress(redis_port_), RedisType::kSet, options.digests);
    if (!options.bloom_redis.empty())
      bloom_ = std::make_unique<RedisKey>(options.bloom_redis, RedisType::kBloom, options.digests);
    db("CHECKPOINT");
    db("CREATE EXTENSION pg_prewarm; SELECT pg_prewarm('plain_pkey'), "
       "pg_prewarm('artifact_bloom.digests_pkey')");
    ours_.AwaitFilter();
    uncached_.AwaitFilter();
  }

  std::vector<Contender> ContendersFor(const Work& work) const {
    std::vector<Contender> all;
    all.emplace_back("artifact-bloom", GrpcPeer(ours_.address(), work.call));
    for (const size_t connections : {work.in_flight, size_t{1}}) {
      const char* form = connections < work.in_flight ? ", pipelined" : "";
      all.emplace_back(Cat("PostgreSQL", form), PostgresPeer(db_.url(), connections));
      all.emplace_back(Cat("SMISMEMBER", form), set_->NewPeer(connections));
      if (bloom_ != nullptr)
        all.emplace_back(Cat("BF.MEXISTS", form), bloom_->NewPeer(connections));
      if (work.batch > 1) break;
    }
    all.emplace_back("empty gRPC server",
                     GrpcPeer(LoopbackAddress(empty_port_), GrpcCall::kReadOfEmptyServer));
    // What the filter alone gives, in the same run.
    if (work.present_share == 0 && work.batch > 1)
      all.emplace_back("without the known set", GrpcPeer(uncached_.address()));
    return all;
  }

  void PrintMemory() {
    PrintHeader({"Memory after the reads", "MiB", "Bytes a digest"});
    const auto print = [](const char* name, double bytes, uint64_t digests) {
      PrintRow({name, Short(bytes / (1 << 20)), Short(bytes / static_cast<double>(digests))});
    };
    print("artifact-bloom, resident", 1024 * ours_.process().Figure("VmRSS"), options_.digests);
    print("of which the filter", ours_.Metric("bit_count") / 8, options_.digests);
    print("and the known set", ours_.Metric("cache_bytes"), options_.digests);
    if (const Status rebuilt = ours_->Rebuild(); !rebuilt.ok())
      throw std::runtime_error(Cat(rebuilt));
    print("peak, with a rescan", 1024 * ours_.process().Figure("VmHWM"), options_.digests);
    print("Redis with the set, resident", 1024 * redis_.Figure("VmRSS"), options_.digests);
  }

 private:
  const BenchOptions& options_;
  const Postgres& db_;
  const int redis_port_ = FreePort();
  const int empty_port_ = FreePort();
  Process redis_{{"redis-server", "--bind", "127.0.0.1", "--port", Cat(redis_port_), "--save", ""}};
  Process empty_{EmptyServerCommand(empty_port_)};
  Server ours_{{"--database", db_.url()}};
  Server uncached_{{"--database", db_.url(), "--max-cache-bytes", "0"}};
  std::unique_ptr<RedisKey> set_;
  std::unique_ptr<RedisKey> bloom_;
};

}  // namespace

void BenchReads(const BenchOptions& options, const Postgres& db) {
  Stores stores(options, db);
  std::vector<ChartGroup> chart;
  for (const Work& work : kWorks) {
    Workload workload(options.digests, {work.present_share});
    std::vector<Contender> contenders = stores.ContendersFor(work);
    for (const Contender& contender : contenders)
      workload.Run(*contender.peer, work.batch, work.in_flight, options.duration() / 2);
    for (int round = 0; round < options.rounds; ++round) {
      for (Contender& contender : contenders) {
        contender.rounds.push_back(
            workload.Run(*contender.peer, work.batch, work.in_flight, options.duration()));
      }
    }
    PrintHeader({Cat(work.name, ", ", work.in_flight, " in flight"), "Digests a second",
                 "Ours ÷ this", "p50 ms", "p99 ms", "Wrong"});
    chart.emplace_back(absl::StrReplaceAll(work.name, {{"`", ""}}));
    for (const Contender& contender : contenders) {
      const double rate = contender.MedianOf(&Measurement::digests_per_s);
      PrintRow({contender.name, Short(rate),
                Short(contenders.front().MedianOf(&Measurement::digests_per_s) / rate),
                Short(contender.MedianOf(&Measurement::p50_ms)),
                Short(contender.MedianOf(&Measurement::p99_ms)),
                absl::StrFormat("%.2g%%", 100 * contender.MedianOf(&Measurement::wrong_share))});
      if (!contender.name.contains("without")) chart.back().bars.emplace_back(contender.name, rate);
    }
  }
  stores.PrintMemory();
  if (options.chart.empty()) return;
  if (const Status drawn = ReplaceFile(options.chart, {DrawChart(chart)}); !drawn.ok())
    throw std::runtime_error(Cat(drawn));
}

}  // namespace artifact_bloom
