#include "tests/harness/leases.h"
#include "tests/system/attach_fixture.h"

// The release before this one, beside this one. scripts/check-previous-release builds it.

namespace artifact_bloom {
namespace {

class PreviousRelease : public Attached {
 public:
  PreviousRelease() {
    db("DROP SCHEMA artifact_bloom CASCADE; CREATE ROLE m LOGIN");
    MustExecute({program, "init", "--database", db.url(), "--maintainer", "m"});
  }

  static std::string FindProgram() {
    const char* path = secure_getenv("ARTIFACT_BLOOM_PREVIOUS");
    if (path == nullptr) throw std::runtime_error("run scripts/check-previous-release");
    return path;
  }
  Outcome Old(const Strings& arguments, const std::string& input = "") const {
    return Execute(Strings{program} + arguments, {.input = input});
  }

  const std::string program = FindProgram();
};

TEST_F(PreviousRelease, ServesThroughTheMigrationAndThenBesideThisOne) {
  app("CREATE TABLE blobs (id int, digest text)");
  Insert(0, 1);
  ASSERT_TRUE(Prints(Old({"attach", "--database", db.url(), "--catalog", "blobs", "--table",
                          "blobs", "--digest", "digest"})));
  const Server& old = servers.emplace_back(Strings{"--database", db.url("m")}, Launch(), program);
  std::atomic<const Server*> fresh = &old;
  const auto either = [&](uint64_t choice) -> const Server& {
    return choice % 2 == 0 ? old : *fresh.load();
  };
  // The migration replaces functions that are running, which may cost a call an error.
  const auto retried = [](const auto& call) {
    auto result = call();
    Eventually([&] { return !absl::IsUnavailable(result.status()) || (result = call()).ok(); });
    return result.value();
  };
  {
    // Each write goes through one server, and is read through both.
    const auto write_and_read = [&](const char* prefix, uint64_t step) {
      retried([&] {
        return either(step)->Update(Samples(prefix, 1, step + 1), Samples(prefix, 1, step));
      });
      for (const uint64_t reader : {0, 1}) {
        EXPECT_THAT(
            retried([&] { return either(reader)->Ask(Samples(prefix, 2, step), Latest()); }).exists,
            ElementsAre(0, 1));
      }
    };
    const Loop first([&](uint64_t step) { write_and_read("x", step); });
    const Loop second([&](uint64_t step) { write_and_read("y", step + 1); });
    const Loop store([&](uint64_t step) {
      app(Cat("UPDATE blobs SET digest = ", Hex(Cat(step + 1))));
      EXPECT_THAT(retried([&] {
                    return ApiFor(either(step), "blobs").Ask(Samples("a", 2, step), Latest());
                  }).exists,
                  ElementsAre(0, 1));
    });
    store.AwaitSteps(50);
    ASSERT_TRUE(Prints(Admin({"migrate"}), "version 4"));
    store.AwaitSteps(50);
    fresh = &Start(db.url("m"));
    for (const Loop* loop : {&first, &second, &store}) loop->AwaitSteps(300);
  }
  EXPECT_THAT(fresh.load()->log(), Not(HasSubstr("dirty")));
  EXPECT_TRUE(Prints(Old({"reconcile", "--database", db.url(), "--catalog", "blobs"}),
                     "0 missing, 0 surplus"));
}

TEST_F(PreviousRelease, EachCommandLineWorksWithEachServerOnTheNewSchema) {
  ASSERT_TRUE(Prints(Admin({"migrate"})));
  ASSERT_TRUE(
      Prints(Old({"init", "--database", db.url(), "--catalog", "blobs", "--writer", "app"})));
  servers.emplace_back(Strings{"--database", db.url("m")}, Launch(), program);
  Start(db.url("m"));
  for (const std::string& client : {program, std::string(kProgram)}) {
    for (const Server& server : servers) {
      const auto run = [&](const Strings& command, const std::string& input = "") {
        return Execute(Strings{client} + command + Strings{"--server", server.address()},
                       {.input = input});
      };
      EXPECT_TRUE(
          Prints(run({"add", "--from", "-"}, HexLines(Samples("a", 20'000))), "added 20000"));
      EXPECT_TRUE(Prints(run({"remove", Sample("a").Hex()}), "removed 1"));
      EXPECT_TRUE(Prints(run({"check", "--from", "-", "--json"}, HexLines(Samples("a", 10))),
                         R"("present":9,)", 1));
      EXPECT_TRUE(Prints(run({"rebuild"}), "filtered"));
      EXPECT_TRUE(Prints(run({"replace", "--from", "-", "--force"}), "removed 19999"));
      EXPECT_TRUE(Prints(run({"status"}), "catalog blobs"));
    }
  }
  app("CREATE TABLE blobs (id int, digest text)");
  Insert(0, 2);
  const Strings catalog = {"--database", db.url(), "--catalog", "blobs"};
  ASSERT_TRUE(Prints(Old(Strings{"attach", "--table", "blobs", "--digest", "digest"} + catalog),
                     "2 digests"));
  Insert(2, 1);
  for (const Server& server : servers) EXPECT_EQ(LiveIn(ApiFor(server, "blobs")), "012");
  EXPECT_TRUE(Prints(Old(Strings{"detach"} + catalog)));
}

TEST_F(PreviousRelease, ObeysTheRulesOnAddsAndDoesNotPretendToLease) {
  ASSERT_TRUE(Prints(Admin({"migrate"})));
  const Server& old = servers.emplace_back(Strings{"--database", db.url("m")}, Launch(), program);
  const Server& fresh = Start(db.url("m"));
  const auto import_through_old = [&](std::string_view digits) {
    return Old({"add", "--from", "-", "--server", old.address()},
               HexLines(Pick(digits)) + HexLines(Samples("x", 20'000)));
  };
  ASSERT_TRUE(IsOk(old->Update(Pick("0123"))));
  TestRun run;
  run.Retire(fresh.api(), Pick("0"));
  EXPECT_EQ(Live(old), "0");
  ASSERT_TRUE(IsOk(old->Update(Pick("1"))));
  ASSERT_TRUE(Prints(import_through_old("2")));
  ASSERT_TRUE(run.Claim(fresh.api(), Pick("0")) == Pick("3"));
  for (const char* cause : {"is deleting", "has deleted"}) {
    EXPECT_TRUE(FailsWith(old->Update(Pick("34")), StatusCode::kFailedPrecondition, cause));
    EXPECT_TRUE(Refuses(import_through_old("34"), cause));
    ASSERT_TRUE(IsOk(run.FinishBatch(fresh.api(), Pick("3"))));
  }
  EXPECT_EQ(Live(old), "012");

  TestLease lease = TestLease::Open(fresh.api());
  EXPECT_TRUE(FailsWith(lease.Ask(old.api(), Pick("0")), StatusCode::kUnimplemented));
  EXPECT_TRUE(FailsWith(lease.Add(old.api(), Pick("3")), StatusCode::kUnimplemented));
  v1::UpdateRequest with_id;
  with_id.set_write_id(NewIdBytes());
  EXPECT_EQ(old->Update(with_id).value().write_id(), "");
}

TEST_F(PreviousRelease, ItsDataDirAndSnapshotFileOpenHereAndThereAgain) {
  const Strings options = {"--data-dir", folder / "data", "--snapshot-dir", folder / "snapshots"};
  uint64_t added = 0;
  for (const std::string& release : {program, std::string(kProgram), program}) {
    Server server(options, {}, release);
    server.AwaitFilter();
    EXPECT_EQ(server.Metric("snapshot_warm_start_count_total"), added > 0 ? 1 : 0);
    EXPECT_EQ(server->CountPresent(Samples("a", 10)), added);
    ASSERT_TRUE(IsOk(server->Update(Samples("a", ++added))));
    server.Stop();
  }
}

}  // namespace

}  // namespace artifact_bloom
