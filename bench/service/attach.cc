#include "bench/service/bench.h"
#include "tests/support/samples.h"

namespace artifact_bloom {
namespace {

// Harbor's shape.
std::string BlobTable(std::string_view name) {
  return Cat(
      "CREATE TABLE ", name,
      " (id serial PRIMARY KEY, digest varchar(255) NOT NULL, content_type varchar(1024) DEFAULT "
      "'', "
      "size bigint, creation_time timestamp DEFAULT now(), status varchar(255) DEFAULT 'none');");
}

Strings AttachCommand(const std::string& url, const std::string& table) {
  return {kProgram,
          "attach",
          "--database",
          url,
          "--table",
          table,
          "--digest",
          "digest",
          "--where",
          "coalesce(status, 'none') = 'none' and content_type !~ 'foreign|nondistributable'"};
}

double InsertsPerSecond(const std::string& url, const std::string& table, Duration duration) {
  const TempDir folder;
  const std::string script = WriteFile(
      folder / "insert.sql",
      Cat("INSERT INTO ", table,
          " (digest, content_type, size) VALUES ('sha256:' || "
          "encode(sha256(random()::text::bytea), 'hex'), 'application/octet-stream', 1000)"));
  const std::string report = MustExecute(
      {Postgres::Program("pgbench"), "--no-vacuum", "--client=16", "--protocol=prepared",
       Cat("--time=", std::max<int64_t>(duration / 1s, 1)), "--file", script, url});
  return std::stod(report.substr(report.find("tps = ") + 6));
}

void BenchTriggers(const BenchOptions& options, const Postgres& db) {
  const std::string url = NewDatabase(db, "writes");
  Sql sql(url);
  sql(BlobTable("bare") + BlobTable("blob") +
      "CREATE UNIQUE INDEX ON bare (digest); CREATE UNIQUE INDEX ON blob (digest)");
  MustExecute(AttachCommand(url, "blob"));
  std::vector<double> bare;
  std::vector<double> triggered;
  std::vector<double> flushed;
  for (int round = 0; round < options.rounds; ++round) {
    bare.push_back(InsertsPerSecond(url, "bare", 2 * options.duration()));
    triggered.push_back(InsertsPerSecond(url, "blob", 2 * options.duration()));
    const Server server({"--database", url});
    server->CountPresent({}, Latest());
    flushed.push_back(InsertsPerSecond(url, "blob", 2 * options.duration()));
    server->CountPresent({}, Latest());
    if (Cat(server->GetStatus().value().digest_count()) != sql("SELECT count(*) FROM blob")) {
      throw std::runtime_error("the catalog differs from its table");
    }
  }
  PrintHeader({"The application, 16 clients", "Inserts a second", "Ratio"});
  for (const auto& [name, rates] : {std::pair("bare table", bare),
                                    {"with the triggers", triggered},
                                    {"and a server flushing, on the same cores", flushed}}) {
    PrintRow({name, Short(Median(rates)), Short(Median(rates) / Median(bare))});
  }
}

void BenchFirstFill(const BenchOptions& options, const Postgres& db) {
  const std::string url = NewDatabase(db, "fill");
  Sql sql(url);
  sql(Cat(BlobTable("blob"), "INSERT INTO blob (digest) SELECT 'sha256:' || encode(",
          SqlSample(kMembers), ", 'hex') FROM generate_series(1, ", options.digests, ") i"));
  sql("VACUUM ANALYZE blob");
  const std::string disk =
      "SELECT pg_database_size('fill') + (SELECT coalesce(sum(size), 0) FROM pg_ls_tmpdir())";
  const std::string log_bytes = "SELECT pg_current_wal_lsn() - '0/0'";
  const double disk_before = sql.Number(disk);
  const double log_before = sql.Number(log_bytes);
  double peak = 0;
  Process attach(AttachCommand(url, "blob"));
  const double seconds = SecondsFor([&] {
    for (; attach.IsRunning(); std::this_thread::sleep_for(250ms))
      peak = std::max(peak, sql.Number(disk));
  });
  std::cerr << attach.err();
  if (!attach.out().contains(Cat(": ", options.digests, " digests")))
    throw std::runtime_error("the first fill failed");
  const auto mib = [](double bytes) { return Short(bytes / (1 << 20)); };
  PrintHeader(
      {"First fill", "Seconds", "Peak disk, MiB", "Disk afterwards, MiB", "WAL written, MiB"});
  PrintRow({WithCommas(options.digests) + " rows", Short(seconds), mib(peak - disk_before),
            mib(sql.Number(disk) - disk_before), mib(sql.Number(log_bytes) - log_before)});
}

// Flushed journal rows cannot be vacuumed while an older snapshot is open.
void BenchOldSnapshot(const BenchOptions& options, const Postgres& db) {
  const std::string url = NewDatabase(db, "old");
  Sql sql(url);
  sql(BlobTable("blob"));
  MustExecute(AttachCommand(url, "blob"));
  const Server server({"--database", url});
  const auto median_ms = [&](bool writes) {
    std::vector<double> times;
    for (int i = 0; i < 20 * options.rounds; ++i) {
      if (writes)
        sql("INSERT INTO blob (digest) VALUES (encode(sha256(random()::text::bytea), 'hex'))");
      times.push_back(1000 * SecondsFor([&] { server->CountPresent(Samples("a", 1), Latest()); }));
    }
    return Short(Median(times));
  };
  PrintHeader({"`latest` on an attached catalog, ms", "Idle", "After a write"});
  PrintRow({"no old snapshot", median_ms(false), median_ms(true)});
  Sql old(url);
  old("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1");
  const uint64_t rows = options.digests * 6 / 100;
  sql(Cat("INSERT INTO blob (digest) SELECT encode(", SqlSample(kMembers),
          ", 'hex') FROM generate_series(1, ", rows, ") i"));
  Eventually([&] { return server.Metric("inserted_item_count") > static_cast<double>(rows); },
             10min);
  PrintRow({Cat("one from before ", WithCommas(rows), " rows were flushed"), median_ms(false),
            median_ms(true)});
}

}  // namespace

void BenchAttach(const BenchOptions& options, const Postgres& db) {
  BenchTriggers(options, db);
  BenchOldSnapshot(options, db);
  BenchFirstFill(options, db);
}

}  // namespace artifact_bloom
