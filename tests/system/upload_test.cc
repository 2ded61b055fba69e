#include "tests/system/store_fixture.h"

namespace artifact_bloom {
namespace {

class UploadCommand : public WithStore {
 public:
  UploadCommand() {
    for (int i = 0; i < 10; ++i) WriteFile(folder / ("new/" + Sample("a", i).Hex()), Cat("a:", i));
  }

  Strings Line(std::string_view digits, const std::string& put_command,
               const Strings& options = {}) const {
    return Strings{kProgram,        "upload",
                   "--server",      server.address(),
                   "--from",        WriteFile(folder / "listing", HexLines(Pick(digits))),
                   "--put-command", put_command} +
           options;
  }
  bool HasManifest() const { return std::filesystem::exists(manifests + "/new"); }
  uint64_t OpenLeases() const { return api.GetStatus().value().collection().open_leases(); }

  const std::string put = Cat("cd ", folder / "new", " && tee -a ../asked | xargs cp -t ", chunks);
  const Strings then = {"--then", Cat("cp ", folder / "listing", " ", manifests, "/new")};
};

TEST_F(UploadCommand, PutsEachMissingBlobOnceAndThenWritesTheManifest) {
  EXPECT_TRUE(Prints(
      Execute(Line("0155678", put + "; echo >>../batches", then + Strings{"--batch-size", "3"})),
      "read 7, uploaded 4, already present 2, skipped 0; catalog default is at version 3"));
  EXPECT_EQ(ReadFile(folder / "asked").size(), HexLines(Pick("5678")).size());
  EXPECT_EQ(ReadFile(folder / "batches"), "\n\n");
  EXPECT_EQ(State(), "012345678/012345678");
  EXPECT_TRUE(HasManifest());
  EXPECT_TRUE(
      Prints(Execute(Line("05", "false", {"--json"})), R"("uploaded":0,"already_present":2)"));
  EXPECT_EQ(OpenLeases(), 0);
}

TEST_F(UploadCommand, AddsNothingThatItsCommandMayNotHaveStored) {
  for (const auto& [command, cause] : std::vector<std::pair<std::string, std::string>>{
           {"xargs ls; true", "exited with 123"},
           {"true", "did not read all"},
           {"read -r first", "did not read all"},
           {"cat >/dev/null; sleep 600 &", "ended before a process"},
           {"cat >/dev/null; (sleep 0.2; false) &", "ended before a process"}}) {
    const Outcome outcome = Execute(Line("056", command, then));
    EXPECT_EQ(outcome.exit_code, 2) << command;
    EXPECT_THAT(outcome.err, HasSubstr(cause));
  }
  EXPECT_EQ(LiveIn(api), "01234");
  EXPECT_FALSE(HasManifest());
  EXPECT_EQ(OpenLeases(), 0);
}

TEST_F(UploadCommand, RefusesAnInputThatIsEmptyOrDamagedBeforeAnyCommand) {
  EXPECT_TRUE(Refuses(Execute(Line("", put, then)), "--allow-empty"));
  EXPECT_TRUE(Refuses(Execute(Line("5", put, then + Strings{"--from", "-"}),
                              {.input = Sample("b").Hex().substr(1)}),
                      "63 hex digits"));
  EXPECT_EQ(Stored(), "01234");
  EXPECT_FALSE(HasManifest());
}

TEST_F(UploadCommand, FailsUnlessTheManifestIsWrittenAndTheLeaseHasHeld) {
  const std::string revoke = Cat(kProgram, " lease revoke --all --server ", server.address());
  EXPECT_TRUE(Refuses(Execute(Line("05", put, {"--then", "false"})), "--then failed"));
  EXPECT_TRUE(Refuses(Execute(Line("06", put, {"--then", revoke})), "not safe"));
  EXPECT_TRUE(Refuses(Execute(Line("07", Cat(put, "; ", revoke), then)), "revoked"));
  EXPECT_FALSE(HasManifest());
}

TEST_F(UploadCommand, RenewsItsLeaseAndHoldsACollectorUpUntilTheManifestIsThere) {
  const std::string gate = folder / "gate";
  Process upload(Line(
      "34", put,
      {"--ttl", "8s", "--then", Cat("until test -e ", gate, "; do sleep 0.05; done; ", then[1])}));
  const auto is_renewed = [&] {
    return db("SELECT expires_at > opened_at + ttl FROM artifact_bloom.leases") == "t";
  };
  ASSERT_TRUE(Eventually(is_renewed));
  Process collector(Command({"--grace", "0"}));
  ASSERT_TRUE(Eventually([&] { return Garbage() == "2/0"; }));
  WriteFile(gate, "");
  EXPECT_TRUE(Prints(upload.Wait(), "uploaded 0"));
  EXPECT_TRUE(Prints(collector.Wait(), "revived 2, deleted 0"));
}

TEST_F(UploadCommand, PutsABlobAgainThatACollectorWasDeleting) {
  TestRun run;
  run.Retire(api, Pick("0123"));
  ASSERT_EQ(Digits(run.Claim(api, Pick("0123"))), "4");
  EXPECT_TRUE(Refuses(Execute(Line("4", put, then + Strings{"--timeout", "2s"})),
                      "has not finished deleting"));
  Process upload(Line("45", put, then));
  ASSERT_TRUE(Eventually([&] { return LiveIn(api) == "01235"; }));
  EXPECT_FALSE(HasManifest());
  std::filesystem::remove(BlobPath('4'));
  run.Finish(api, Pick("4"));
  EXPECT_TRUE(Prints(upload.Wait(), "uploaded 2"));
  EXPECT_EQ(State(), "012345/012345");
}

}  // namespace
}  // namespace artifact_bloom
