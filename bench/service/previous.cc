#include <future>

#include "bench/service/bench.h"
#include "bench/service/peers.h"
#include "src/refresh/cache_budget.h"
#include "tests/support/samples.h"

// Compares this program with the one of --previous. Each has a database with its own schema.
namespace artifact_bloom {
namespace {

struct Release {
  Release(const BenchOptions& options, const Postgres& db, std::string its_program,
          const std::string& database)
      : program(std::move(its_program)), url(NewDatabase(db, database, program)), sql(url) {
    if (options.previous.empty()) throw std::runtime_error("this part needs --previous");
    FillDirectly(sql, options.digests, SqlSample(kMembers));
  }

  void Serve(uint64_t cache_bytes) {
    server.reset();
    server = std::make_unique<Server>(Strings{"--database", url, "--snapshot-dir", folder.path(),
                                              "--max-cache-bytes", Cat(cache_bytes)},
                                      Launch(), program);
    Eventually([&] { return server->Metric("cache_complete") == 1; }, 1h);
  }
  void Add(uint64_t count) {
    sql(Cat("SELECT artifact_bloom.add('default', ", SqlSamples("added", count, added), ")"));
    added += count;
  }

  const std::string program;
  const std::string url;
  Sql sql;
  const TempDir folder;
  std::unique_ptr<Server> server;
  uint64_t added = 0;
};
using Releases = std::array<Release, 2>;

struct Comparison {
  const char* name;
  GrpcCall call;
  size_t batch;
  size_t in_flight;
  double present_share = 0;
  // If not zero, this many digests are added a hundred times a second meanwhile.
  uint64_t written = 0;
};

double RateOf(const BenchOptions& options, Release& release, const Comparison& work,
              Workload& workload) {
  const auto peer = GrpcPeer(release.server->address(), work.call);
  workload.Run(*peer, work.batch, work.in_flight, options.duration() / 10);
  const std::jthread writer([&](const std::stop_token& stop) {
    for (TimePoint due = Clock::Real().Now(); work.written > 0 && !stop.stop_requested();) {
      release.Add(work.written);
      std::this_thread::sleep_until(due += 10ms);
    }
  });
  return workload.Run(*peer, work.batch, work.in_flight, options.duration()).digests_per_s;
}

void Compare(const BenchOptions& options, Releases& releases, const char* title,
             std::initializer_list<Comparison> works) {
  // Whatever was written before leaves each server in a state of its own.
  for (Release& release : releases) {
    if (const Status rebuilt = release.added == 0 ? OkStatus() : release.server->api().Rebuild();
        !rebuilt.ok())
      throw std::runtime_error(Cat(rebuilt));
  }
  PrintHeader({title, "Digests a second", "--previous", "Ratio"});
  for (const Comparison& work : works) {
    Workload workload(options.digests,
                      {.present_share = work.present_share, .absent_prefix = work.name});
    std::array<std::vector<double>, 2> rates;
    for (int turn = 0; turn < 2 * options.rounds; ++turn)
      rates[turn % 2].push_back(RateOf(options, releases[turn % 2], work, workload));
    PrintRow({work.name, Short(Median(rates[0])), Short(Median(rates[1])),
              Short(Median(rates[0]) / Median(rates[1]))});
  }
}

// Adds digests until they have been merged into a new digest file, and watches the server's memory.
Strings MemoryOf(const BenchOptions& options, Release& release) {
  Server& server = *release.server;
  const auto memory = [&] { return 1024 * server.process().Figure("RssAnon"); };
  const double at_rest = memory();
  const double merges = server.Metric("digest_file_merge_count_total");
  auto merging = std::async(std::launch::async, [&] {
    for (int i = 0; i < 40; ++i) release.Add(std::max<uint64_t>(options.digests / 3000, 1000));
    Eventually([&] { return server.Metric("digest_file_merge_count_total") > merges; }, 1h);
  });
  double most = at_rest;
  while (merging.wait_for(1ms) != std::future_status::ready) most = std::max(most, memory());
  merging.get();
  return {Short(at_rest / static_cast<double>(options.digests)), Short(most / at_rest)};
}

}  // namespace

void BenchPreviousReads(const BenchOptions& options, const Postgres& db) {
  Releases releases = {Release(options, db, kProgram, "reads_of_this"),
                       Release(options, db, options.previous, "reads_of_previous")};
  db("CHECKPOINT");
  for (Release& release : releases) release.Serve(CacheBudget::BytesToHold(2 * options.digests));
  PrintHeader({"Own memory", "Bytes a digest", "The most during a merge ÷ that"});
  PrintRow(Strings{"this release"} + MemoryOf(options, releases[0]));
  PrintRow(Strings{"--previous"} + MemoryOf(options, releases[1]));
  Compare(options, releases, "From memory",
          {{"single, 64 callers, 95% present", GrpcCall::kRead, 1, 64, 0.95},
           {"batches of 200, 95% present", GrpcCall::kRead, 200, 1, 0.95},
           {"the same, `latest`", GrpcCall::kLatestRead, 200, 1, 0.95},
           {"batches of 1,000, absent", GrpcCall::kRead, 1000, 4, 0},
           {"batches of 1,000, present", GrpcCall::kRead, 1000, 4, 1},
           {"the same, during 100 writes a second", GrpcCall::kRead, 1000, 4, 1, 1},
           {"the same, with 100 digests in each write", GrpcCall::kRead, 1000, 4, 1, 100}});
  for (Release& release : releases) release.Serve(CacheBudget::BytesToHold(options.digests / 10));
  Compare(options, releases, "From the digest file",
          {{"single, 64 callers, present", GrpcCall::kRead, 1, 64, 1},
           {"batches of 200, present", GrpcCall::kRead, 200, 4, 1},
           {"batches of 1,000, present", GrpcCall::kRead, 1000, 4, 1},
           {"the same, during 100 writes a second", GrpcCall::kRead, 1000, 4, 1, 1}});
}

void BenchPreviousWrites(const BenchOptions& options, const Postgres& db) {
  Releases releases = {Release(options, db, kProgram, "writes_of_this"),
                       Release(options, db, options.previous, "writes_of_previous")};
  db("CHECKPOINT");
  for (Release& release : releases) release.Serve(CacheBudget::BytesToHold(2 * options.digests));
  Compare(options, releases, "`Update` of one digest",
          {{"one caller", GrpcCall::kUpdate, 1, 1},
           {"64 callers", GrpcCall::kUpdate, 1, 64},
           {"with a write id, one caller", GrpcCall::kUpdateWithId, 1, 1},
           {"with a write id, 64 callers", GrpcCall::kUpdateWithId, 1, 64}});
}

}  // namespace artifact_bloom
