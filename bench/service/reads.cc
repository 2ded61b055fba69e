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

struct RedisWork {
  const char* name;
  const char* key;
  size_t batch;
  size_t connections;
  // The requests in flight on each connection.
  size_t depth = 1;
};

constexpr std::array<RedisWork, 6> kRedisWorks = {
    {{"Single, cached, 32 connections", "default:cached", 1, 32},
     {"The same, pipelined by 64", "default:cached", 1, 32, 64},
     {"Batches of 200, cached, one caller", "default:cached", 200, 1},
     {"Batches of 200, `latest`, one caller", "default", 200, 1},
     {"Batches of 200, `latest`, 16 callers", "default", 200, 16},
     {"Single, `latest`, 32 connections", "default", 1, 32}}};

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
    db("CREATE EXTENSION IF NOT EXISTS pg_prewarm; SELECT pg_prewarm('plain_pkey'), "
       "pg_prewarm('artifact_bloom.digests_pkey')");
    ours_.AwaitFilter();
    uncached_.AwaitFilter();
  }

  Contenders ContendersFor(const Work& work) const {
    Contenders all;
    all.Add("artifact-bloom", GrpcPeer(ours_.address(), work.call));
    for (const size_t connections : {work.in_flight, size_t{1}}) {
      const char* form = connections < work.in_flight ? ", pipelined" : "";
      all.Add(Cat("PostgreSQL", form), PostgresPeer(db_.url(), connections));
      all.Add(Cat("SMISMEMBER", form), set_->NewPeer(connections));
      if (bloom_ != nullptr) all.Add(Cat("BF.MEXISTS", form), bloom_->NewPeer(connections));
      if (work.batch > 1) break;
    }
    all.Add("empty gRPC server",
            GrpcPeer(LoopbackAddress(empty_port_), GrpcCall::kReadOfEmptyServer));
    // What the filter alone gives, in the same run.
    if (work.present_share == 0 && work.batch > 1)
      all.Add("without the exact set", GrpcPeer(uncached_.address()));
    return all;
  }

  // Our server's Redis protocol comes first here.
  Contenders RedisContendersFor(const RedisWork& work, const std::string& with_two_threads) const {
    Contenders all;
    all.Add("artifact-bloom",
            RedisPeer(LoopbackAddress(our_redis_port_), work.key, work.connections));
    if (bloom_ != nullptr) all.Add("RedisBloom", bloom_->NewPeer(work.connections));
    all.Add("Redis's set", set_->NewPeer(work.connections));
    all.Add("PostgreSQL", PostgresPeer(db_.url(), work.connections));
    all.Add("artifact-bloom, two serving threads",
            RedisPeer(with_two_threads, work.key, work.connections));
    if (work.depth == 1) {
      const bool is_cached = std::string_view(work.key).ends_with(":cached");
      all.Add("artifact-bloom, gRPC",
              GrpcPeer(ours_.address(), is_cached ? GrpcCall::kRead : GrpcCall::kLatestRead));
    }
    return all;
  }

  void PrintMemory() {
    PrintHeader({"Memory after the reads", "MiB", "Bytes a digest"});
    const auto print = [](const char* name, double bytes, uint64_t digests) {
      PrintRow({name, Short(bytes / (1 << 20)), Short(bytes / static_cast<double>(digests))});
    };
    print("artifact-bloom, resident", 1024 * ours_.process().Figure("VmRSS"), options_.digests);
    print("of which the filter", ours_.Metric("bit_count") / 8, options_.digests);
    print("and the exact set", ours_.Metric("cache_bytes"), options_.digests);
    if (const Status rebuilt = ours_->Rebuild(); !rebuilt.ok())
      throw std::runtime_error(Cat(rebuilt));
    print("peak, with a rescan", 1024 * ours_.process().Figure("VmHWM"), options_.digests);
    print("Redis with the set, resident", 1024 * redis_.Figure("VmRSS"), options_.digests);
  }

 private:
  const BenchOptions& options_;
  const Postgres& db_;
  const int redis_port_ = FreePort();
  const int our_redis_port_ = FreePort();
  const int empty_port_ = FreePort();
  Process redis_{{"redis-server", "--bind", "127.0.0.1", "--port", Cat(redis_port_), "--save", ""}};
  Process empty_{EmptyServerCommand(empty_port_)};
  Server ours_{{"--database", db_.url(), "--redis-listen", LoopbackAddress(our_redis_port_)}};
  Server uncached_{{"--database", db_.url(), "--max-cache-bytes", "0"}};
  std::unique_ptr<RedisKey> set_;
  std::unique_ptr<RedisKey> bloom_;
};

}  // namespace

void BenchRedis(const BenchOptions& options, const Postgres& db) {
  const Stores stores(options, db);
  const std::string address = LoopbackAddress(FreePort());
  const Server with_two_threads(
      {"--database", db.url(), "--redis-listen", address, "--threads", "2"});
  with_two_threads.AwaitFilter();
  std::optional<Process> valkey;
  std::optional<RedisKey> valkeys_set;
  if (const int port = FreePort(); !options.valkey.empty()) {
    valkey.emplace(
        Strings{options.valkey, "--bind", "127.0.0.1", "--port", Cat(port), "--save", ""});
    if (!Eventually([&] { return IsListening(port); }))
      throw std::runtime_error("Valkey did not start");
    valkeys_set.emplace(LoopbackAddress(port), RedisType::kSet, options.digests);
  }
  Workload workload(options.digests, {0.95});
  for (const RedisWork& work : kRedisWorks) {
    Contenders contenders = stores.RedisContendersFor(work, address);
    if (valkeys_set) contenders.Add("Valkey's set", valkeys_set->NewPeer(work.connections));
    contenders.Run(options, workload, work.batch, work.connections * work.depth);
    contenders.Print(work.name);
  }
}

void BenchReads(const BenchOptions& options, const Postgres& db) {
  Stores stores(options, db);
  std::vector<ChartGroup> chart;
  for (const Work& work : kWorks) {
    Workload workload(options.digests, {work.present_share});
    Contenders contenders = stores.ContendersFor(work);
    contenders.Run(options, workload, work.batch, work.in_flight);
    contenders.Print(Cat(work.name, ", ", work.in_flight, " in flight"));
    chart.emplace_back(absl::StrReplaceAll(work.name, {{"`", ""}}));
    for (const auto& [name, rate] : contenders.Rates()) {
      if (!name.contains("without")) chart.back().bars.emplace_back(name, rate);
    }
  }
  stores.PrintMemory();
  if (options.chart.empty()) return;
  if (const Status drawn = ReplaceFile(options.chart, {DrawChart(chart)}); !drawn.ok())
    throw std::runtime_error(Cat(drawn));
}

}  // namespace artifact_bloom
