#pragma once

#include <memory>
#include <string>

#include "postgres/client/connection.h"
#include "tests/harness/network.h"
#include "tests/harness/process.h"

namespace artifact_bloom {

// One session.
class Sql {
 public:
  explicit Sql(const std::string& url);

  // The first value of the last statement's result, as text.
  StatusOr<std::string> Try(const std::string& statements);
  std::string operator()(const std::string& statements);
  double Number(const std::string& query) { return std::stod((*this)(query)); }

 private:
  std::unique_ptr<Connection> connection_;
};

// A bytea[] in SQL.
std::string SqlArray(std::span<const Digest> digests);
// SQL for Sample(prefix, i), where i is a column.
std::string SqlSample(std::string_view prefix);
// SQL for the bytea[] of Samples(prefix, count, first).
std::string SqlSamples(std::string_view prefix, uint64_t count, uint64_t first = 0);

// A real PostgreSQL cluster of its own, on loopback.
class Postgres {
 public:
  struct ReplicaOf {
    const Postgres& primary;
  };

  // With the schema that `program init` installs.
  struct InitializedBy {
    std::string program;
  };

  // Each setting is NAME=VALUE. Nothing is synced to disk unless one says so.
  explicit Postgres(Strings settings = {});
  explicit Postgres(const InitializedBy& init);
  explicit Postgres(ReplicaOf source);
  ~Postgres();

  // From the folder in ARTIFACT_BLOOM_TEST_POSTGRES, or else the system's.
  static std::string Program(std::string_view name);
  static std::string UrlAt(int port, std::string_view user = "postgres");

  int port() const { return port_; }
  std::string data_folder() const { return folder_ / "data"; }
  std::string url(std::string_view user = "postgres") const { return UrlAt(port_, user); }
  std::string log() const { return server_->err(); }
  double CpuSeconds() const { return server_->CpuSeconds(); }
  // In a new session each time.
  std::string operator()(const std::string& statements) const { return Sql(url())(statements); }

  // `environment` has NAME=VALUE for each variable that it is to have.
  void Start(const Strings& environment = {});
  void Stop();
  // Stops and resumes every process, so that connections hang instead of failing.
  void Freeze();
  void Thaw();

  std::string Dump() const;
  // Replaces what the dump holds, statement by statement, as pg_restore does.
  void Restore(const std::string& dump) const;

 private:
  TempDir folder_;
  const int port_ = FreePort();
  Strings settings_;
  std::unique_ptr<Process> server_;
  std::vector<pid_t> frozen_;
};

// PgBouncer in transaction mode. Any state that a session leaves behind is gone for its next
// transaction.
class Pooler {
 public:
  explicit Pooler(const Postgres& db);

  int port() const { return port_; }

 private:
  const TempDir folder_;
  const int port_ = FreePort();
  const Process process_;
};

}  // namespace artifact_bloom
