#include "bench/service/bench.h"
#include "bench/service/peers.h"
#include "platform/limits.h"

namespace artifact_bloom {

void BenchHttp(const BenchOptions& options, const Postgres& db) {
  constexpr size_t kConnections = 1000;
  RaiseFileLimit(4 * kConnections);
  const int port = FreePort();
  const Server server({"--database", db.url(), "--http-listen", LoopbackAddress(port)});
  server.AwaitFilter();
  Workload workload(options.digests, {.present_share = 0.95});
  PrintHeader({"Single checks, 95% present, 1,000 in flight", "HTTP a second", "gRPC", "Ratio"});
  for (const bool is_latest : {true, false}) {
    const auto [http, grpc] = MedianRates(
        options, workload, kConnections, *HttpPeer(port, kConnections, is_latest),
        *GrpcPeer(server.address(), is_latest ? GrpcCall::kLatestRead : GrpcCall::kRead));
    PrintRow({is_latest ? "`latest`" : "cached", Short(http), Short(grpc), Short(http / grpc)});
  }
}

namespace {

void BenchParallelUploads(const Postgres& db, const std::filesystem::path& user) {
  const Server server({"--database", NewDatabase(db, "uploads")});
  server.AwaitFilter();
  const TcpServer slow_bucket{HttpHandler([](const std::string& /*request*/) {
    std::this_thread::sleep_for(30ms);
    return HttpResponse{200};
  })};
  const std::string bucket = LoopbackAddress(slow_bucket.port());
  PrintHeader({"To a bucket 30 ms away", "Puts a second, one at a time", "32 at a time", "Ratio",
               "Deletes a second, one at a time", "32 at a time", "Ratio"});
  std::cout << MustExecute({user / "venv/bin/python", SOURCE_DIR "/clients/python/bench_uploads.py",
                            server.address(), bucket})
            << MustExecute({"node", user / "bench_uploads.mjs", server.address(), bucket})
            << MustExecute({"bash", "-o", "pipefail", "-c",
                            "$0 -test.run=none -test.bench=. -test.benchtime=1x | grep '^|'",
                            user / "go_tests"},
                           {.environment = {"SERVER=" + server.address(), "BUCKET=" + bucket}});
}

}  // namespace

void BenchClients(const BenchOptions& /*options*/, const Postgres& db) {
  const char* installed = secure_getenv("ARTIFACT_BLOOM_CLIENTS");
  if (installed == nullptr) throw std::runtime_error("run scripts/test-clients --bench");
  const std::filesystem::path user = installed;
  const std::string url = NewDatabase(db, "clients");
  Sql sql(url);
  sql("CREATE TABLE plain (digest bytea PRIMARY KEY); INSERT INTO plain SELECT "
      "sha256(convert_to(i::text, 'UTF8')) FROM generate_series(0, 299999) i;"
      "SELECT artifact_bloom.add('default', array_agg(digest)) FROM plain GROUP BY "
      "get_byte(digest, 0)");
  MustExecute({kProgram, "attach", "--database", url, "--catalog", "attached", "--table", "plain",
               "--digest", "digest"});
  sql("VACUUM ANALYZE");
  const std::string redis = LoopbackAddress(FreePort());
  const Server server({"--database", url, "--redis-listen", redis});
  for (const char* catalog : {"default", "attached"}) server.AwaitFilter(catalog);
  const Strings addresses = {server.address(), url, "redis://" + redis};
  PrintHeader({"One call at a time, from", "Digests", "Way", "ms a call", "÷ PostgreSQL"});
  std::cout << MustExecute(Strings{user / "venv/bin/python",
                                   SOURCE_DIR "/clients/python/bench_sequential.py"} +
                           addresses)
            << MustExecute(Strings{"node", user / "bench_sequential.mjs"} + addresses);

  // The next ones expect some of those digests to be absent.
  const Server small({"--database", NewDatabase(db, "merged")});
  small.AwaitFilter();
  PrintHeader({"Single checks, 1,000 in flight", "Package, a second", "Bare stub", "Ratio"});
  std::cout << MustExecute({user / "venv/bin/python", SOURCE_DIR "/clients/python/bench.py",
                            small.address()})
            << MustExecute({"node", user / "bench.mjs", small.address()});
  BenchParallelUploads(db, user);
}

}  // namespace artifact_bloom
