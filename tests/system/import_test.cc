#include <fcntl.h>
#include <sys/stat.h>

#include "tests/system/fixture.h"

namespace artifact_bloom {
namespace {

class Imports : public System {
 public:
  // Starts a command that reads from a pipe, and sends it enough for some to be staged.
  Process& BeginThroughPipe(const Server& server, const std::string& command,
                            std::span<const Digest> digests) {
    const std::string path = folder / Cat("pipe", clients.size());
    EXPECT_EQ(mkfifo(path.c_str(), 0600), 0);
    Process& client = clients.emplace_back(
        Strings{kProgram, command, "--from", path, "--server", server.address()});
    pipe = File::Open(path, O_WRONLY).value();
    EXPECT_TRUE(IsOk(pipe.Write(HexLines(digests))));
    EXPECT_TRUE(Eventually([&] { return StagedChunks() > 0; }));
    return client;
  }
  double StagedChunks() const {
    return Sql(db.url()).Number("SELECT count(*) FROM artifact_bloom.import_chunks");
  }

  const std::vector<Digest> many = Samples("a", 40'000);
  std::list<Process> clients;
  File pipe;
};

TEST_F(Imports, AreOneVersionAndEndWithTheirCounts) {
  const Server& server = Serve();
  Add("a", 10);
  const std::string input = HexLines(many) + "oops\n" + Sample("a", 20).Hex() + "\n";
  const Outcome added = server.Cli({"add", "--from", "-", "--skip-invalid"}, input);
  EXPECT_TRUE(Prints(
      added,
      "read 40001, added 39990, already present 11, skipped 1; catalog default is at version 2"));
  EXPECT_THAT(added.err, HasSubstr("line 40001"));
  EXPECT_EQ(server->CountPresent(many), many.size());
  const Outcome removed =
      server.Cli({"remove", "--from", "-", "--json"}, HexLines(Samples("a", 30'000, 20'000)));
  EXPECT_EQ(nlohmann::json::parse(removed.out)["removed"], 20'000);
  EXPECT_EQ(server->CountPresent(many), 20'000);
  EXPECT_EQ(HeadVersion(), 3);
}

TEST_F(Imports, ThatFailOnTheLastLineAreKilledOrAreCutOffChangeNothing) {
  const Server& server = Serve();
  EXPECT_TRUE(Refuses(server.Cli({"add", "--from", "-"}, HexLines(many) + "abc\n"), "line 40001"));
  EXPECT_EQ(StagedChunks(), 0);

  BeginThroughPipe(server, "add", many).Stop(SIGKILL);
  EXPECT_TRUE(Eventually([&] { return StagedChunks() == 0; }));

  std::vector<v1::ImportRequest> messages(2);
  messages[0].mutable_header()->set_mode(v1::IMPORT_MODE_ADD);
  messages[1].mutable_digests()->set_packed(std::string(AsPacked(many)));
  EXPECT_TRUE(
      FailsWith(server->Import(messages), StatusCode::kInvalidArgument, "nothing was changed"));
  messages.emplace_back().mutable_commit()->set_digest_count(many.size() + 1);
  EXPECT_TRUE(
      FailsWith(server->Import(messages), StatusCode::kInvalidArgument, "nothing was changed"));
  EXPECT_EQ(HeadVersion(), 0);
}

TEST_F(Imports, FailIfTheDatabaseLosesWhatWasStaged) {
  Process& client = BeginThroughPipe(Serve(), "add", many);
  db("TRUNCATE artifact_bloom.import_chunks");
  pipe = {};
  EXPECT_TRUE(Refuses(client.Wait(), "run the import again"));
  EXPECT_EQ(HeadVersion(), 0);
}

TEST_F(Imports, ReplaceKeepsWhatChangedAfterItBegan) {
  Add("a", 100);
  Add("stale", 10);
  const Server& server = Serve();
  Process& client = BeginThroughPipe(server, "replace", many);
  Add("uploaded");
  Remove("a");
  pipe = {};
  EXPECT_TRUE(Prints(client.Wait(), "removed 10"));
  EXPECT_EQ(server->CountPresent(many), many.size() - 1);
  EXPECT_THAT(
      server->Ask(std::vector{Sample("stale"), Sample("uploaded"), Sample("a")}).value().exists,
      ElementsAre(0, 1, 0));
}

TEST_F(Imports, ReplaceKeepsLaterWritesThatChangedNothingOnAnyServerAndInSql) {
  Add("kept", 5);
  Add("b", 20'000);
  const Server& server = Serve();
  const Server& other = Serve();
  // These two come before the listing, which overrules them.
  Add("kept", 1, 4);
  Remove("a", 1, 4);
  std::vector<Digest> listing = many;
  std::ranges::copy(Samples("b", 20'000), std::back_inserter(listing));
  Process& client = BeginThroughPipe(server, "replace", listing);
  Add("kept");
  Remove("a");
  ASSERT_TRUE(IsOk(other->Update(Samples("kept", 1, 1), Samples("a", 1, 1))));
  EXPECT_TRUE(Prints(other.Cli({"add", Sample("kept", 2).Hex()}), "already present 1"));
  EXPECT_TRUE(Prints(other.Cli({"remove", Sample("a", 2).Hex()}), "already absent 1"));
  EXPECT_TRUE(Prints(
      other.Cli({"add", "--from", "-"}, HexLines(Samples("b", 20'000)) + Sample("kept", 3).Hex()),
      "added 0"));
  EXPECT_TRUE(Prints(
      other.Cli({"remove", "--from", "-"}, HexLines(Samples("c", 20'000)) + Sample("a", 3).Hex()),
      "removed 0"));
  EXPECT_EQ(HeadVersion(), 2);
  pipe = {};
  EXPECT_TRUE(Prints(client.Wait(), "removed 1"));
  EXPECT_EQ(DigitsOf(server->Ask(Samples("kept", 6)).value().exists), "0123");
  EXPECT_EQ(DigitsOf(server->Ask(Samples("a", 6)).value().exists), "45");
}

TEST_F(Imports, ReplaceNeedsForceToRemoveMoreThanHalf) {
  Add("a", 10);
  const Server& server = Serve();
  const Strings replace = {"replace", "--from", "-"};
  EXPECT_TRUE(Refuses(server.Cli(replace, ""), "the source is empty"));
  EXPECT_TRUE(Refuses(server.Cli(replace, HexLines(Samples("a", 4))), "6 of 10"));
  const Outcome dry = server.Cli(replace + Strings{"--dry-run"}, HexLines(Samples("a", 4, 8)));
  EXPECT_TRUE(Prints(dry, "dry run: read 4, added 2, already present 2, removed 8"));
  EXPECT_THAT(dry.err, HasSubstr("--force"));
  EXPECT_EQ(HeadVersion(), 1);
  EXPECT_TRUE(Prints(server.Cli(replace, HexLines(Samples("a", 5))), "removed 5"));
  EXPECT_TRUE(Prints(server.Cli(replace + Strings{"--force"}, ""), "removed 5"));
}

TEST_F(Imports, ShowAProgressBarOnATerminal) {
  const Server& server = Serve();
  const std::string command = Cat("(echo ", Sample("a").Hex(), "; sleep 2) | ", kProgram,
                                  " add --from - --server ", server.address());
  const std::string screen =
      MustExecute({"script", "--quiet", "--return", "--command", command, "/dev/null"});
  EXPECT_THAT(screen, HasSubstr("\r[###"));
  EXPECT_THAT(screen, HasSubstr("added 1"));
}

TEST_F(Imports, RefuseAFolderWithAnUnreadablePart) {
  WriteFile(folder / ("store/cas/" + Sample("a").Hex()), "blob");
  std::filesystem::create_directory(folder / "store/closed");
  std::filesystem::permissions(folder / "store/closed", std::filesystem::perms::none);
  std::filesystem::copy_file(kProgram, folder / "artifact-bloom");
  const Strings add = {folder / "artifact-bloom", "add",      "--from",
                       folder / "store",          "--server", Serve().address()};
  EXPECT_TRUE(Refuses(Execute(add, {.unprivileged = true}), "closed: Permission denied"));
  EXPECT_TRUE(Refuses(Execute(add + Strings{"--hash"}, {.unprivileged = true}),
                      "closed: Permission denied"));
  EXPECT_EQ(HeadVersion(), 0);
}

}  // namespace

}  // namespace artifact_bloom
