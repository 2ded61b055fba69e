#include "tests/system/feed_fixture.h"

namespace artifact_bloom {
namespace {

// A trigger holds the fourth part of an import for as long as `gate` has an advisory lock. It does
// so before that part takes the catalog's lock.
class ImportParts : public Fed {
 public:
  ImportParts() {
    db("CREATE FUNCTION hold() RETURNS trigger LANGUAGE plpgsql AS "
       "'BEGIN PERFORM pg_advisory_xact_lock(1); RETURN OLD; END';"
       "CREATE TRIGGER hold BEFORE DELETE ON artifact_bloom.import_parts FOR EACH ROW "
       "WHEN (OLD.number = 4) EXECUTE FUNCTION hold()");
    gate("SELECT pg_advisory_lock(1)");
  }

  // Returns once three parts are committed.
  std::unique_ptr<Process> Begin(const Server& server, const Strings& command,
                                 std::span<const Digest> digests) const {
    auto client = std::make_unique<Process>(
        Strings{kProgram} + command +
            Strings{"--in-parts", "--from", "-", "--server", server.address()},
        Launch{.input = HexLines(digests)});
    EXPECT_TRUE(SessionAppears("wait_event = 'advisory'"));
    return client;
  }
  void OpenGate() { gate("SELECT pg_advisory_unlock(1)"); }
  void CutOffTheHeldPart() {
    EXPECT_TRUE(Eventually([&] {
      return db("SELECT pg_terminate_backend(pid, 60000) FROM pg_stat_activity WHERE wait_event = "
                "'advisory'") == "t";
    }));
    OpenGate();
  }
  static Digest Highest(const std::vector<Digest>& digests) { return std::ranges::max(digests); }

  Sql gate{db.url()};
  const std::vector<Digest> many = Samples("a", 20'000);
};

TEST_F(ImportParts, LetOtherWritesInAndEndWithTheTotals) {
  const Server& server = Serve();
  const Strings add = {"add", "--write-id", std::string(32, '7')};
  const auto client = Begin(server, add, many);
  EXPECT_EQ(server->CountPresent(many, Latest()), 3 * 4096);
  ASSERT_TRUE(IsOk(server->Update({{Highest(many)}})));
  OpenGate();
  const char* totals = "added 19999, already present 1, skipped 0; catalog default is at version 6";
  EXPECT_TRUE(Prints(client->Wait(), totals));
  EXPECT_EQ(server->CountPresent(many), many.size());

  Remove("a");
  EXPECT_TRUE(
      Prints(server.Cli(add + Strings{"--in-parts", "--from", "-"}, HexLines(many)), totals));
  EXPECT_TRUE(
      Prints(server.Cli({"remove", "--in-parts", "--from", "-"}, HexLines(many)), "removed 19999"));
  EXPECT_EQ(db("SELECT (SELECT count(*) FROM artifact_bloom.import_parts) + count(*) "
               "FROM artifact_bloom.import_chunks"),
            "0");
}

TEST_F(ImportParts, CommitNothingUntilTheWholeSourceIsChecked) {
  const Server& server = Serve();
  EXPECT_TRUE(Refuses(server.Cli({"add", "--in-parts", "--from", "-"}, HexLines(many) + "abc\n"),
                      "line 20001"));
  Add("b", 50'000);
  EXPECT_TRUE(Refuses(server.Cli({"replace", "--in-parts", "--from", "-"}, HexLines(many)),
                      "more than half"));
  EXPECT_EQ(HeadVersion(), 1);
}

TEST_F(ImportParts, SayWhatWentInWhenOneFailsAndARepeatFinishes) {
  const Server& server = Serve();
  const auto client = Begin(server, {"add"}, many);
  CutOffTheHeldPart();
  EXPECT_TRUE(Refuses(client->Wait(), "3 of 5 parts were committed, which added 12288 digests"));
  EXPECT_TRUE(Prints(server.Cli({"add", "--in-parts", "--from", "-"}, HexLines(many)),
                     "added 7712, already present 12288"));
}

// Invariant 8 of docs/architecture.md.
TEST_F(ImportParts, OfAReplaceLeaveAloneWhatLaterWritesNamed) {
  Add("old", 20'000);
  const std::vector<Digest> old = Samples("old", 20'000);
  const Server& server = Serve();
  const auto client = Begin(server, {"replace", "--force"}, many);
  // Neither of the first two changes anything, and the last two undo each other.
  const Digest comes_and_goes = std::ranges::min(many);
  ASSERT_TRUE(IsOk(server->Update({{Highest(old)}}, {{Highest(many)}})));
  ASSERT_TRUE(IsOk(server->Update({{comes_and_goes, Sample("new")}})));
  ASSERT_TRUE(IsOk(server->Update({}, {{comes_and_goes}})));
  OpenGate();
  EXPECT_TRUE(Prints(client->Wait(), "added 19998, already present 2, removed 19999"));
  EXPECT_EQ(
      DigitsOf(server->Ask({{Highest(old), Highest(many), comes_and_goes, Sample("new")}})->exists),
      "03");
}

TEST_F(ImportParts, OfAReplaceAreNeverMixedWithAnotherListing) {
  const Server& server = Serve();
  const auto client = Begin(server, {"replace"}, many);
  const v1::GetBaseResponse during = server->Call(&v1::CatalogService::Stub::GetBase, {}).value();
  OpenGate();
  ASSERT_TRUE(Prints(client->Wait()));
  EXPECT_TRUE(FailsWith(server->Import(ReplaceMessages(during, Samples("b", 1))),
                        StatusCode::kFailedPrecondition, "another replace"));

  gate("SELECT pg_advisory_lock(1)");
  const auto overtaken = Begin(server, {"replace", "--force"}, Samples("c", 20'000));
  ASSERT_TRUE(Prints(server.Cli({"replace", "--force", Sample("b").Hex()})));
  OpenGate();
  EXPECT_TRUE(Refuses(overtaken->Wait(), "another replace"));
  EXPECT_EQ(server.Cli({"export"}).out, Sample("b").Text() + "\n");
}

TEST_F(ImportParts, OfAFirstSyncKeepTheCatalogUnavailableUntilTheLast) {
  for (const Digest& digest : many) bucket.Put(RegistryKey(digest));
  const Feeder feeder = Feed();
  ASSERT_TRUE(SessionAppears("wait_event = 'advisory'"));
  EXPECT_EQ(HeadVersion(), 3);
  EXPECT_TRUE(
      FailsWith(feeder.server->Ask(many, Latest()), StatusCode::kUnavailable, "first sync"));
  bucket.Delete(RegistryKey(Highest(many)));
  EXPECT_TRUE(Replies(feeder.Announce(Highest(many)), 200));
  OpenGate();
  ASSERT_TRUE(feeder.Syncs(1));
  EXPECT_EQ(feeder.server->CountPresent(many, Latest()), many.size() - 1);
}

TEST_F(ImportParts, RepeatedWithTheirWriteIdDoNotUndoAWriteInBetween) {
  const Server& server = Serve();
  const Strings add = {"add", "--write-id", std::string(32, '7')};
  const auto client = Begin(server, add, many);
  CutOffTheHeldPart();
  EXPECT_TRUE(Refuses(client->Wait(), "3 of 5 parts were committed"));
  const Digest lowest = std::ranges::min(many);
  ASSERT_TRUE(IsOk(server->Update({}, {{lowest}})));

  const Strings again = add + Strings{"--from", "-"};
  EXPECT_TRUE(Refuses(server.Cli(again, HexLines(Samples("b", 20'000))), "other content"));
  // This holds even if the repeat does not ask for parts.
  EXPECT_TRUE(Prints(server.Cli(again, HexLines(many)), "added 20000"));
  EXPECT_FALSE(server->Has(lowest, Latest()));
  EXPECT_EQ(server->CountPresent(many, Latest()), many.size() - 1);
}

}  // namespace
}  // namespace artifact_bloom
