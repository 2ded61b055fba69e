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

void BenchClients(const BenchOptions& /*options*/, const Postgres& db) {
  const char* installed = secure_getenv("ARTIFACT_BLOOM_CLIENTS");
  if (installed == nullptr) throw std::runtime_error("run scripts/test-clients --bench");
  const std::filesystem::path user = installed;
  const Server server({"--database", NewDatabase(db, "clients")});
  server.AwaitFilter();
  PrintHeader({"Single checks, 1,000 in flight", "Package, a second", "Bare stub", "Ratio"});
  std::cout << MustExecute({user / "venv/bin/python", SOURCE_DIR "/clients/python/bench.py",
                            server.address()})
            << MustExecute({"node", user / "bench.mjs", server.address()});
}

}  // namespace artifact_bloom
