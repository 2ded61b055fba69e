#pragma once

#include <csignal>
#include <future>
#include <list>
#include <nlohmann/json.hpp>

#include "tests/harness/postgres.h"
#include "tests/harness/server.h"
#include "tests/support/matchers.h"

namespace artifact_bloom {

inline Outcome Program(const Strings& arguments, const Launch& launch = {}) {
  return Execute(Strings{kProgram} + arguments, launch);
}

inline testing::AssertionResult Prints(const Outcome& outcome, std::string_view text = "",
                                       int exit_code = 0) {
  return testing::AssertionResult(outcome.exit_code == exit_code && outcome.out.contains(text))
         << "exit code " << outcome.exit_code << ": " << outcome.out.substr(0, 2000) << outcome.err;
}

// Whether a command exited 2 with no result, and one line that holds `text`.
inline testing::AssertionResult Refuses(const Outcome& outcome, std::string_view text) {
  const size_t start = outcome.err.find("artifact-bloom: ");
  const std::string cause = start == std::string::npos ? "" : outcome.err.substr(start);
  return testing::AssertionResult(outcome.exit_code == 2 && outcome.out.empty() &&
                                  cause.contains(text) && std::ranges::count(cause, '\n') == 1)
         << "exit code " << outcome.exit_code << ": " << outcome.out.substr(0, 2000) << outcome.err;
}

// Calls `step` with 0, 1, 2... on another thread until it is destroyed.
class Loop {
 public:
  explicit Loop(const std::function<void(uint64_t)>& step)
      : thread_([this, step](const std::stop_token& stop) {
          try {
            for (; !stop.stop_requested() && !testing::Test::HasFailure(); ++steps_) step(steps_);
          } catch (const std::exception& error) {
            ADD_FAILURE() << error.what();
          }
        }) {}

  void AwaitSteps(uint64_t count) const {
    const uint64_t goal = steps_ + count;
    EXPECT_TRUE(Eventually([&] { return steps_ >= goal || testing::Test::HasFailure(); }, 5min));
  }

 private:
  std::atomic<uint64_t> steps_ = 0;
  std::jthread thread_;
};

// `scripts/test --soak` sets it, to make the model tests run for much longer.
inline bool IsSoak() { return secure_getenv("ARTIFACT_BLOOM_SOAK") != nullptr; }

// For tests that are about lookups, which the exact set would spare.
inline const Strings kNoCache = {"--max-cache-bytes", "0"};

// A PostgreSQL with the catalog "default", and any number of real servers.
class System : public testing::Test {
 public:
  void TearDown() override {
    db.Thaw();
    for (Server& server : servers) {
      if (server.process().IsRunning()) server.Stop();
      if (HasFailure()) std::cerr << "A server's log:\n" << server.log().substr(0, 5000);
    }
  }

  Server& Start(const std::string& url, const Strings& options = {}, const Launch& launch = {}) {
    return servers.emplace_back(Strings{"--database", url} + options, launch);
  }

  // Returns once its filter is in use.
  Server& Serve(const Strings& options = {}, const Launch& launch = {}) {
    Server& server = Start(db.url(), options, launch);
    server.AwaitFilter();
    return server;
  }

  // One that learns of a write only when a request makes it look.
  Server& ServeWithoutPolling(const Strings& options = {}) {
    return Serve(options +
                 Strings{"--poll-only", "--poll-interval", "1h", "--max-staleness", "2h"});
  }

  Outcome Admin(const Strings& arguments) const {
    return Program(arguments + Strings{"--database", db.url()});
  }

  // These make one version of Samples(prefix, count, first), in SQL.
  uint64_t Add(std::string_view prefix, uint64_t count = 1, uint64_t first = 0) const {
    return std::stoull(
        db(Cat("SELECT artifact_bloom.add('default', ", SqlSamples(prefix, count, first), ")")));
  }
  uint64_t Remove(std::string_view prefix, uint64_t count = 1, uint64_t first = 0) const {
    return std::stoull(
        db(Cat("SELECT artifact_bloom.remove('default', ", SqlSamples(prefix, count, first), ")")));
  }

  // It waits for the lock of pruning, since `prune` does nothing while a server has that.
  void Prune(std::string_view retention = "0s") const {
    db(Cat("SELECT pg_advisory_xact_lock(1094862385, 0); SELECT artifact_bloom.prune('", retention,
           "')"));
  }

  uint64_t HeadVersion() const {
    return std::stoull(db("SELECT version FROM artifact_bloom.catalogs WHERE name = 'default'"));
  }

  // Whether a session comes to match this condition on pg_stat_activity.
  bool SessionAppears(const std::string& condition) const {
    Sql sql(db.url());
    return Eventually([&] {
      return sql.Number("SELECT count(*) FROM pg_stat_activity WHERE pid <> pg_backend_pid() AND " +
                        condition) > 0;
    });
  }

  // Makes NAME.pem and NAME.key, signed by itself or by `authority`.
  void Issue(const std::string& name, const std::string& authority = "") const {
    const Strings signer = {"-CA",     folder / (authority + ".pem"),
                            "-CAkey",  folder / (authority + ".key"),
                            "-addext", "subjectAltName=IP:127.0.0.1,DNS:localhost",
                            "-addext", "basicConstraints=CA:FALSE"};
    MustExecute(Strings{"openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt",
                        "ec_paramgen_curve:P-256", "-noenc", "-subj", "/CN=" + name, "-keyout",
                        folder / (name + ".key"), "-out", folder / (name + ".pem")} +
                (authority.empty() ? Strings{} : signer));
  }
  Strings Identity(const std::string& name) const {
    return {"--tls-cert", folder / (name + ".pem"), "--tls-key", folder / (name + ".key")};
  }

  TempDir folder;
  Postgres db{Postgres::InitializedBy{kProgram}};
  std::list<Server> servers;
};

inline Api ApiFor(const Server& server, std::string catalog, std::string token = "") {
  return {server.api().channel, std::move(catalog), std::move(token)};
}

inline bool Reaches(const Server& server, std::string_view metric, double least,
                    std::string_view catalog = "default") {
  return Eventually([&] { return server.Metric(metric, catalog) >= least; });
}

}  // namespace artifact_bloom
