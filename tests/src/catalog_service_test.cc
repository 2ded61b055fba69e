#include "tests/src/service_fixture.h"

namespace artifact_bloom {
namespace {

class Writes : public ServiceFixture {
 protected:
  using Pending = std::future<StatusOr<WriteResult>>;

  // Until the gate is opened, later updates queue behind this one.
  Pending HoldAnUpdate() {
    db_.writes_wait = true;
    const uint64_t before = db_.groups_begun;
    Pending held = BeginUpdate(Samples("held", 1));
    EXPECT_TRUE(Eventually([&] { return db_.groups_begun > before; }));
    return held;
  }
  StatusOr<std::shared_ptr<ImportSession>> BeginImport(const Caller& caller, ImportMode mode) {
    return Deferred<StatusOr<std::shared_ptr<ImportSession>>>([&](const auto& done) {
             services().writes().BeginImport(caller, {.mode = mode}, {}, done);
           })
        .get();
  }
};

TEST_F(Writes, ThoseThatWaitShareATransactionAndEachGetsItsOwnResult) {
  options_.max_cache_bytes = 1 << 20;
  StartFiltered();
  [[maybe_unused]] const Pending held = HoldAnUpdate();
  std::array pending = {BeginUpdate(Pick("01")), BeginUpdate(Pick("1")),
                        BeginUpdate(Pick("2"), Pick("0"))};
  db_.writes_wait = false;
  std::string results;
  for (Pending& write : pending) {
    const WriteResult result = write.get().value();
    results += Cat(result.revision.version, "+", result.added, "-", result.removed, " ");
  }
  EXPECT_EQ(results, "2+2-0 2+0-0 3+1-1 ");
  EXPECT_EQ(db_.groups_begun, 2);
  EXPECT_EQ(DigitsOf(Ask(Pick("012"))->exists), "12");
}

TEST_F(Writes, AreVisibleWithoutAQueryUnlessSomeoneElseWrote) {
  options_.max_cache_bytes = 1 << 20;
  StartFiltered();
  const uint64_t follows = db_.follows;
  ASSERT_TRUE(IsOk(BeginUpdate(Pick("01")).get()));
  ASSERT_TRUE(IsOk(BeginUpdate({}, Pick("0")).get()));
  EXPECT_EQ(DigitsOf(Ask(Pick("012"))->exists), "1");
  EXPECT_EQ(db_.follows + db_.lookups, follows);
  db_.Write(Pick("2"));
  ASSERT_TRUE(IsOk(BeginUpdate(Pick("3")).get()));
  EXPECT_EQ(DigitsOf(Ask(Pick("0123"))->exists), "123");
}

TEST_F(Writes, AreVisibleEvenIfTheSnapshotCannotFollow) {
  StartFiltered();
  db_.Write(Pick("0"));
  db_.follows_fail = true;
  ASSERT_TRUE(IsOk(BeginUpdate(Pick("1")).get()));
  EXPECT_EQ(DigitsOf(Ask(Pick("01"))->exists), "01");
}

TEST_F(Writes, FailAlone) {
  StartFiltered();
  [[maybe_unused]] const Pending held = HoldAnUpdate();
  const std::stop_source leaves;
  Pending before = BeginUpdate(Pick("0"));
  Pending poisoned = BeginUpdate({{db_.poison, Sample("a", 1)}});
  Pending left = BeginUpdate(Pick("2"), {}, {.stop = leaves.get_token()});
  Pending after = BeginUpdate(Pick("3"));
  EXPECT_TRUE(
      FailsWith(BeginUpdate(Pick("4"), Pick("4")).get(), StatusCode::kInvalidArgument, "both"));
  leaves.request_stop();
  db_.writes_wait = false;
  EXPECT_TRUE(IsOk(before.get()));
  EXPECT_TRUE(FailsWith(poisoned.get(), StatusCode::kInternal));
  EXPECT_TRUE(FailsWith(left.get(), StatusCode::kCancelled));
  EXPECT_TRUE(IsOk(after.get()));
  EXPECT_EQ(DigitsOf(Ask(Pick("01234"))->exists), "03");
}

TEST_F(Writes, ToALockedCatalogWaitForABoundedTimeAndInBoundedMemory) {
  service_options_.max_request_bytes = 1 << 20;
  db_.Create("other");
  StartFiltered();
  db_.SetLocked("default", true);
  std::vector<Pending> pending;
  pending.reserve(40);
  for (int i = 0; i < 40; ++i) pending.push_back(BeginUpdate(Samples("a", 1000)));
  EXPECT_TRUE(IsOk(BeginUpdate(Pick("0"), {}, {}, "other").get()));
  EXPECT_GT(coordinator().counters().writes_waiting, 0);
  clock_.skipped = 31s;
  EXPECT_TRUE(FailsWith(pending.front().get(), StatusCode::kUnavailable, "stayed locked"));
  EXPECT_TRUE(FailsWith(pending.back().get(), StatusCode::kResourceExhausted, "too many writes"));
}

TEST_F(Writes, BothServicesCheckTheCallerAndAnImportEndsWithItsToken) {
  Gatekeeper gatekeeper(0, clock_);
  ASSERT_TRUE(IsOk(gatekeeper.SetTokens("r read other\nw write default")));
  StartFiltered();
  const Caller outsider = gatekeeper.Identify("Bearer r").value();
  const auto read = [&](const auto& done) {
    services().existence().ExistsAsync(outsider, {}, done);
  };
  EXPECT_TRUE(FailsWith(Deferred<StatusOr<Answers>>(read).get(), StatusCode::kPermissionDenied));
  EXPECT_TRUE(FailsWith(BeginImport(outsider, ImportMode::kAdd), StatusCode::kPermissionDenied));

  for (const ImportMode mode : {ImportMode::kAdd, ImportMode::kReplace}) {
    ASSERT_TRUE(IsOk(gatekeeper.SetTokens("w write default")));
    const auto import = BeginImport(gatekeeper.Identify("Bearer w").value(), mode).value();
    ASSERT_TRUE(IsOk(Deferred<StatusOr<Duration>>([&](const auto& done) {
                       import->Stage(SubjectsOf(Pick("0")), done);
                     }).get()));
    ASSERT_TRUE(IsOk(gatekeeper.SetTokens("other write default")));
    EXPECT_TRUE(FailsWith(
        Deferred<StatusOr<WriteResult>>([&](const auto& done) { import->Commit(1, done); }).get(),
        StatusCode::kUnauthenticated, "revoked"));
  }
  EXPECT_EQ(CountPresent(Pick("0"), {Mode::kLatest}), 0);
}

}  // namespace

}  // namespace artifact_bloom
