#include <sys/resource.h>

#include "platform/snapshot_files.h"
#include "tests/system/fixture.h"

namespace artifact_bloom {
namespace {

class SnapshotFiles : public System {
 public:
  SnapshotFiles() { Add("a", 5000); }

  const Strings options = {"--snapshot-dir", folder / "made/here"};
  const std::string file = folder / "made/here/default.abf";
};

TEST_F(SnapshotFiles, GiveAWarmStartThatCatchesUp) {
  Server& server = Serve(options);
  server.Stop();
  EXPECT_EQ(nlohmann::json::parse(
                Program({"snapshot", "inspect", file, "--json"}).out)["catalog_version"],
            1);
  Add("b", 10);
  Remove("a", 10);
  server.Start();
  server.AwaitFilter();
  EXPECT_EQ(server->CountPresent(Samples("a", 6000)), 4990);
  EXPECT_EQ(server->CountPresent(Samples("b", 20)), 10);
  EXPECT_EQ(server.Metric("snapshot_warm_start_count_total"), 1);
  EXPECT_EQ(server.Metric("snapshot_scan_count_total"), 0);
}

TEST_F(SnapshotFiles, ThatAreDamagedOrForeignAreRefusedByCauseAndAnswersStayExact) {
  ASSERT_TRUE(Prints(Admin({"init", "--catalog", "other"})));
  db(Cat("SELECT artifact_bloom.add('other', ", SqlSamples("other", 5000), ")"));
  Server& server = Serve(options);
  server.AwaitFilter("other");
  server.Stop();
  const std::string good = ReadFile(file);
  const auto flipped = [&](size_t offset) {
    std::string bytes = good;
    bytes[offset] ^= 2;
    return bytes;
  };
  ASSERT_TRUE(
      Prints(Program({"snapshot", "build", Sample("x").Hex(), "--output", folder / "listed.abf"})));
  for (const auto& [bytes, cause, is_damaged] :
       std::vector<std::tuple<std::string, std::string, bool>>{
           {flipped(0), "does not start with ABF1", true},
           {flipped(4), "unknown format version 3", true},
           {flipped(64), "header checksum", true},
           {flipped(1000), "payload checksum", true},
           {good.substr(0, good.size() - 1), "cut short", true},
           {good + '\0', "trailing bytes", true},
           {ReadFile(folder / "made/here/other.abf"), "another catalog", false},
           {ReadFile(folder / "listed.abf"), "not from a catalog", false}}) {
    SCOPED_TRACE(cause);
    WriteFile(file, bytes);
    const Outcome verified = Program({"snapshot", "verify", file});
    EXPECT_TRUE(is_damaged ? Refuses(verified, cause) : Prints(verified, "ok"));
    server.Start();
    server.AwaitFilter();
    EXPECT_EQ(server->CountPresent(Samples("a", 6000)), 5000);
    EXPECT_EQ(server.Metric("snapshot_load_failure_count_total"), 1);
    EXPECT_THAT(server.log(), HasSubstr(cause));
    server.Stop();
    EXPECT_TRUE(Prints(Program({"snapshot", "verify", file})));
  }
}

TEST_F(SnapshotFiles, SurviveASaveThatRunsOutOfRoom) {
  Server& server = Serve(options);
  ASSERT_TRUE(Eventually([&] { return std::filesystem::exists(file); }));
  const std::string old = ReadFile(file);
  const rlimit quota{old.size() / 2, old.size() / 2};
  ASSERT_EQ(prlimit(server.process().pid(), RLIMIT_FSIZE, &quota, nullptr), 0);
  ASSERT_TRUE(IsOk(server->Rebuild()));
  EXPECT_TRUE(Reaches(server, "snapshot_save_failure_count_total", 2));
  EXPECT_EQ(ReadFile(file), old);
  EXPECT_EQ(std::ranges::distance(std::filesystem::directory_iterator(folder / "made/here")), 2);
  EXPECT_EQ(server->CountPresent(Samples("a", 6000)), 5000);
}

TEST_F(SnapshotFiles, SurviveAKillDuringASave) {
  Server& server = Serve(options + kNoCache + Strings{"--expected-items", "20000000"});
  const auto file_count = [&] {
    return std::ranges::distance(std::filesystem::directory_iterator(folder / "made/here"));
  };
  ASSERT_TRUE(Eventually([&] { return std::filesystem::exists(file) && file_count() == 1; }));
  // Until a kill lands while the temporary file is there.
  ASSERT_TRUE(Eventually([&] {
    const Process rebuild({kProgram, "rebuild", "--server", server.address()});
    for (const TimePoint end = Clock::Real().Now() + 5s;
         file_count() == 1 && Clock::Real().Now() < end;) {
      std::this_thread::sleep_for(200us);
    }
    server.process().Stop(SIGKILL);
    const bool was_saving = file_count() > 1;
    EXPECT_TRUE(Prints(Program({"snapshot", "verify", file})));
    server.Start();
    server.AwaitFilter();
    return was_saving;
  }));
  EXPECT_EQ(server.Metric("snapshot_warm_start_count_total"), 1);
  EXPECT_EQ(server->CountPresent(Samples("a", 6000)), 5000);
  ASSERT_TRUE(IsOk(server->Rebuild()));
  server.Stop();
  EXPECT_EQ(file_count(), 1);
}

TEST(SnapshotBuild, CountsDistinctDigestsAgainstItsLimit) {
  const TempDir folder;
  const std::string twice = HexLines(Samples("a", 100)) + HexLines(Samples("a", 100));
  const auto build = [&](const char* limit) {
    return Program({"snapshot", "build", "--from", "-", "--output", folder / "f",
                    "--expected-items", limit, "--json"},
                   {.input = twice});
  };
  EXPECT_TRUE(Refuses(build("99"), "capacity exceeded"));
  EXPECT_TRUE(std::filesystem::is_empty(folder.path()));
  EXPECT_TRUE(Prints(build("100"), R"("inserted_items":100)"));
}

// Each holds Samples("golden", 1000). A change that breaks these needs a new protocol number.
class GoldenFile : public testing::TestWithParam<std::string> {
 public:
  const std::string golden = DataPath("golden/" + GetParam() + ".abf");
};

TEST_P(GoldenFile, IsBuiltAgainToTheBit) {
  const TempDir folder;
  ASSERT_TRUE(
      Prints(Program({"snapshot", "build", "--from", "-", "--output", folder / "f", "--filter",
                      GetParam(), "--target-fpp", "0.01", "--seed", "81985529216486895"},
                     {.input = HexLines(Samples("golden", 1000))})));
  EXPECT_TRUE(ReadFile(folder / "f") == ReadFile(golden));
  EXPECT_TRUE(Prints(Program({"snapshot", "verify", golden}), "ok"));
}

TEST_P(GoldenFile, IsReadAlikeByAReaderInPython) {
  const std::vector<Digest> digests = Samples("golden", 21'000);
  const auto filter = ReadSnapshotFile(golden, kNoByteLimit).value().filter;
  std::string expected;
  for (const Digest& digest : digests)
    expected += filter->Check(digest) == Probe::kMaybe ? "maybe\n" : "no\n";
  EXPECT_GE(expected.find("no"), 1000 * std::string_view("maybe\n").size());
  EXPECT_TRUE(
      MustExecute({"/usr/bin/python3", SOURCE_DIR "/clients/examples/python/read_abf1.py", golden},
                  {.input = HexLines(digests)}) == expected);
}

INSTANTIATE_TEST_SUITE_P(, GoldenFile, testing::Values("classic", "blocked"),
                         [](const auto& test) { return test.param; });

}  // namespace

}  // namespace artifact_bloom
