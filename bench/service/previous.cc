#include "bench/service/bench.h"
#include "bench/service/peers.h"
#include "tests/support/samples.h"

namespace artifact_bloom {

// Each release has a database with its own schema.
void BenchPrevious(const BenchOptions& options, const Postgres& db) {
  if (options.previous.empty()) throw std::runtime_error("the part previous needs --previous");
  const auto serve = [&](const std::string& program, const std::string& name) {
    const std::string url = NewDatabase(db, name, program);
    Sql sql(url);
    sql(Cat("SELECT artifact_bloom.add('default', ", SqlSamples(kMembers, options.digests), ")"));
    sql("VACUUM ANALYZE");
    auto server = std::make_unique<Server>(Strings{"--database", url}, Launch(), program);
    server->AwaitFilter();
    return server;
  };
  const auto ours = serve(kProgram, "this_release");
  const auto theirs = serve(options.previous, "previous_release");
  db("CHECKPOINT");

  struct Work {
    const char* name;
    GrpcCall call;
    size_t batch;
    size_t in_flight;
  };
  for (const Work& work :
       {Work{"Batches of 200, cached", GrpcCall::kRead, 200, 1},
        {"Batches of 200, `latest`", GrpcCall::kLatestRead, 200, 1},
        {"`Update`, one caller", GrpcCall::kUpdate, 1, 1},
        {"`Update`, 64 callers", GrpcCall::kUpdate, 1, 64},
        {"`Update` with a write id, one caller", GrpcCall::kUpdateWithId, 1, 1},
        {"`Update` with a write id, 64 callers", GrpcCall::kUpdateWithId, 1, 64}}) {
    const bool writes = IsWrite(work.call);
    Workload workload(options.digests,
                      {.present_share = writes ? 0 : 0.95, .absent_prefix = work.name});
    Contenders contenders;
    contenders.Add("this release", GrpcPeer(ours->address(), work.call));
    contenders.Add("--previous", GrpcPeer(theirs->address(), work.call));
    contenders.Run(options, workload, work.batch, work.in_flight);
    contenders.Print(work.name);
  }
}

}  // namespace artifact_bloom
