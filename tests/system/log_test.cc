#include "absl/strings/str_split.h"
#include "tests/system/feed_fixture.h"

namespace artifact_bloom {
namespace {

class Logs : public Fed {
 public:
  // Its lines, without their times and with spaces for tabs.
  static Strings LogOf(const Server& server, const Strings& options = {}) {
    const Outcome outcome = server.Cli(Strings{"log"} + options);
    EXPECT_TRUE(Prints(outcome));
    Strings lines;
    for (const auto line : absl::StrSplit(outcome.out, '\n', absl::SkipEmpty())) {
      const Strings fields = absl::StrSplit(line, '\t');
      EXPECT_THAT(fields.at(1), testing::MatchesRegex("20..-..-.. ..:..:.. UTC"));
      lines.push_back(Cat(fields[0], " ", fields.at(2), " ", fields.at(3), " ", fields.at(4), " ",
                          fields.at(5)));
    }
    return lines;
  }

  const Strings tokens = {"--tokens-file",
                          WriteFile(folder / "tokens",
                                    "s3cret-a admin * name=ops\ns3cret-b write default, x name=CI\n"
                                    "s3cret-c write *\ns3cret-d read *\n")};
};

TEST_F(Logs, NameEachWriterAndShowTheWayBackFromABadReplace) {
  const Server& server = Serve(tokens);
  const Strings as_ops = {"--token", "s3cret-a"};
  Add("a", 3);
  ASSERT_TRUE(IsOk(ApiFor(server, "default", "s3cret-c").Update(Pick("3"), Pick("0"))));
  ASSERT_TRUE(Prints(server.Cli({"replace", "--force", "--token", "s3cret-b", Sample("x").Hex()})));
  EXPECT_THAT(
      LogOf(server, as_ops),
      ElementsAre("3 +1 -3 1 a forced replace by token CI", "2 +1 -1 3 a token without a name",
                  "1 +3 -0 3 SQL, as role postgres", "0 +0 -0 0 creation"));
  EXPECT_TRUE(Refuses(server.Cli({"log", "--token", "s3cret-d"}), "may read, but not"));

  // The undo, as the manual gives it.
  const std::string manual = ReadFile(SOURCE_DIR "/docs/operations.md");
  const size_t start = manual.find("artifact-bloom export --catalog default --at");
  const std::string undo = manual.substr(start, manual.find("```", start) - start);
  EXPECT_TRUE(Prints(
      Execute({"bash", "-ec", Cat("cd ", folder.path(), "; PATH=" BINARY_DIR ":$PATH\n", undo)},
              {.environment = {"GOOD=2", "ARTIFACT_BLOOM_TOKEN=s3cret-a",
                               "ARTIFACT_BLOOM_SERVER=" + server.address()}})));
  EXPECT_EQ(server.Cli(Strings{"export"} + as_ops).out,
            server.Cli(Strings{"export", "--at", "2"} + as_ops).out);

  Prune();
  EXPECT_THAT(LogOf(server, as_ops), ElementsAre("4 +? -? 3 a forced replace by token ops"));
  ASSERT_TRUE(Prints(server.Cli(Strings{"catalog", "drop", "default", "--force"} + as_ops)));
  EXPECT_THAT(LogOf(server, as_ops), ElementsAre("dropped +0 -3 0 token ops"));
  EXPECT_THAT(server.log(), HasSubstr("version 3 is from a forced replace by token CI"));
  EXPECT_THAT(server.log(), HasSubstr("token ops dropped catalog default"));
  EXPECT_THAT(server.log(), Not(HasSubstr("s3cret")));
}

TEST_F(Logs, GiveEachWriteOfASharedTransactionItsOwnToken) {
  const Server& server = Serve(tokens);
  Add("b");
  Sql blocker(db.url());
  blocker("BEGIN; SELECT artifact_bloom.hold_catalog('default')");
  std::list<std::jthread> writers;
  // The second changes nothing, and so makes no version.
  for (const auto& [token, digests] : {std::pair("s3cret-a", Pick("0")),
                                       {"s3cret-c", Samples("b", 1)},
                                       {"s3cret-b", Pick("12")},
                                       {"s3cret-a", Pick("345")}}) {
    writers.emplace_back(
        [&server, token, digests] { ApiFor(server, "default", token).Update(digests).value(); });
    ASSERT_TRUE(Reaches(server, "write_waiting", static_cast<double>(writers.size())));
  }
  blocker("COMMIT");
  writers.clear();
  EXPECT_LT(server.Metric("write_transaction_count_total"), 4);
  EXPECT_THAT(LogOf(server, {"--token", "s3cret-a", "--limit", "3"}),
              ElementsAre("4 +3 -0 7 token ops", "3 +2 -0 4 token CI", "2 +1 -0 2 token ops"));
}

TEST_F(Logs, TellSyncsEventsAndCollectionsApartOnAnyNumberOfPages) {
  Store("0");
  const Feeder feeder = Feed();
  const Server& server = feeder.server;
  ASSERT_TRUE(feeder.Syncs(1));
  Store("12");
  ASSERT_TRUE(Replies(feeder.Announce(Sample("a", 1)), 200));
  ASSERT_TRUE(Prints(server.Cli({"sync"})));
  EXPECT_THAT(LogOf(server), ElementsAre("3 +1 -0 3 a sync by a client", "2 +1 -0 2 an event",
                                         "1 +1 -0 1 a sync", "0 +0 -0 0 creation"));

  db(Cat("SELECT artifact_bloom.create_catalog('own'); SELECT artifact_bloom.add('own', ARRAY[",
         SqlSample("a"), "]) FROM generate_series(0, 1200) i"));
  ASSERT_TRUE(
      Prints(server.Cli({"collect", "--catalog", "own", "--force", "--referenced-command",
                         "echo " + Sample("a").Hex(), "--delete-command", "cat >/dev/null"})));
  const Strings lines = LogOf(server, {"--catalog", "own"});
  EXPECT_THAT(lines.front(), HasSubstr(" 1 a collection"));
  EXPECT_EQ(lines.size(), std::stoul(lines.front()) + 1);
}

}  // namespace
}  // namespace artifact_bloom
