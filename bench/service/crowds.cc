#include <grpcpp/grpcpp.h>

#include <list>

#include "bench/service/bench.h"

// What many catalogs, many watchers and many servers cost. The sizes are those of the manual at ten
// million --digests, and shrink with that option.
namespace artifact_bloom {
namespace {

struct CoreShares {
  double server = 0;
  double database = 0;
};

// The percentages of one core that the first of some servers, and PostgreSQL, use during `work`.
CoreShares SharesDuring(Server& server, const Postgres& db, const std::function<void()>& work) {
  const CoreShares before{server.process().CpuSeconds(), db.CpuSeconds()};
  const double seconds = SecondsFor(work);
  return {100 * (server.process().CpuSeconds() - before.server) / seconds,
          100 * (db.CpuSeconds() - before.database) / seconds};
}

Duration LongRound(const BenchOptions& options) { return 3 * options.rounds * options.duration(); }

// Returns the number of versions that it made, fifty a second.
uint64_t WriteSteadily(const std::string& url, Duration duration) {
  Sql sql(url);
  uint64_t versions = 0;
  const TimePoint end = Clock::Real().Now() + duration;
  for (TimePoint due = Clock::Real().Now(); due < end; due += 20ms, ++versions) {
    std::this_thread::sleep_until(due);
    sql("SELECT artifact_bloom.add('default', ARRAY[sha256(uuid_send(gen_random_uuid()))])");
  }
  return versions;
}

}  // namespace

void BenchIdleCatalogs(const BenchOptions& options, const Postgres& db) {
  const uint64_t count = std::clamp<uint64_t>(options.digests / 2000, 40, 5000);
  const std::string url = NewDatabase(db, "idle");
  Sql sql(url);
  for (uint64_t first = 1; first < count; first += 500) {
    sql(Cat("SELECT artifact_bloom.create_catalog('c' || i), artifact_bloom.add('c' || i, ",
            SqlSamples("a", 10), ") FROM generate_series(", first, ", ",
            std::min(first + 500, count) - 1, ") i"));
  }
  sql("VACUUM ANALYZE");
  PrintHeader({Cat(count, " idle catalogs of ten digests"), "Seconds until all are filtered",
               "The server's % of a core", "PostgreSQL's", "Bytes of metrics"});
  const TempDir folder;
  const Strings with_folder = {"--snapshot-dir", folder.path()};
  for (const auto& [name, own] : {std::pair("no folder", Strings()),
                                  {"an empty folder", with_folder},
                                  {"a restart", with_folder}}) {
    const TimePoint began = Clock::Real().Now();
    Server server(Strings{"--database", url} + own);
    while (static_cast<uint64_t>(std::ranges::count(server.log(), '\n')) <= count)
      std::this_thread::sleep_for(20ms);
    const double start_s = ToSeconds(Clock::Real().Now() - began);
    std::this_thread::sleep_for(LongRound(options));
    const CoreShares idle =
        SharesDuring(server, db, [&] { std::this_thread::sleep_for(2 * LongRound(options)); });
    PrintRow({name, Short(start_s), Short(idle.server), Short(idle.database),
              Short(static_cast<double>(server.Get("/metrics").body.size()))});
    server.Stop();
  }
}

void BenchWatchers(const BenchOptions& options, const Postgres& db) {
  const std::string url = NewDatabase(db, "watched");
  Sql sql(url);
  sql("ALTER DATABASE watched SET track_functions = 'pl'");
  PrintHeader({"Watchers of fifty versions a second", "Queries for each version",
               "The server's % of a core", "PostgreSQL's"});
  for (const int count : {1, 200}) {
    sql("SELECT pg_stat_reset()");
    Server server({"--database", url});
    v1::WatchRequest request;
    request.set_since_version(server->Ask({}, Latest()).value().revision.version);
    std::list<std::unique_ptr<grpc::ClientContext>> contexts;
    std::atomic<uint64_t> delivered = 0;
    std::list<std::jthread> watchers;
    for (int i = 0; i < count; ++i) {
      watchers.emplace_back([&, context = contexts.emplace_back(server->NewContext()).get()] {
        const auto stream = v1::CatalogService::NewStub(server->channel)->Watch(context, request);
        for (v1::WatchResponse version; stream->Read(&version);) ++delivered;
      });
    }
    uint64_t versions = 0;
    const CoreShares shares =
        SharesDuring(server, db, [&] { versions = WriteSteadily(url, LongRound(options)); });
    const bool has_all = Eventually([&] { return delivered == count * versions; });
    for (const auto& context : contexts) context->TryCancel();
    if (!has_all) throw std::runtime_error("a watcher missed a version");
    // A database process reports its counts when it ends.
    server.Stop();
    std::this_thread::sleep_for(300ms);
    const double queries = Sql(url).Number(
        "SELECT sum(calls) FROM pg_stat_user_functions WHERE funcname = 'list_changes'");
    PrintRow({Cat(count), Short(queries / static_cast<double>(versions)), Short(shares.server),
              Short(shares.database)});
  }
}

void BenchManyServers(const BenchOptions& options, const Postgres& db) {
  const std::string url = NewDatabase(db, "shared");
  PrintHeader(
      {"Servers on one primary", "PostgreSQL's % of a core, idle", "With fifty writes a second"});
  std::list<Server> servers;
  for (const size_t count : {1, 4, 16}) {
    // Sixteen servers must fit PostgreSQL's default of 100 connections.
    while (servers.size() < count)
      servers.emplace_back(Strings{"--database", url, "--max-connections", "8"}).AwaitFilter();
    const auto share = [&](const std::function<void()>& work) {
      return Short(SharesDuring(servers.front(), db, work).database);
    };
    PrintRow({Cat(count), share([&] { std::this_thread::sleep_for(LongRound(options)); }),
              share([&] { WriteSteadily(url, LongRound(options)); })});
  }
}

}  // namespace artifact_bloom
