#include <sys/resource.h>
#include <sys/stat.h>

#include "tests/system/fixture.h"

namespace artifact_bloom {
namespace {

// A catalog that is 25 times too large for the server's memory.
class DigestFiles : public System {
 public:
  DigestFiles() { Add("a", 40'000); }

  static bool UsesFile(const Server& server) {
    return Eventually([&] {
      const double before = server.Metric("digest_file_hit_count_total");
      EXPECT_EQ(server->CountPresent(Samples("a", 41'000), Latest()), 40'000);
      return server.Metric("digest_file_hit_count_total") >= before + 40'000;
    });
  }
  void Overwrite(size_t offset, std::string_view bytes) const {
    std::fstream stream(file, std::ios::in | std::ios::out | std::ios::binary);
    stream.seekp(static_cast<std::streamoff>(offset)) << bytes;
  }
  // Each leaves the file's inode in place, so that a server which has it open sees the damage.
  std::vector<std::pair<std::string, std::function<void()>>> Damages() const {
    const auto flip = [this] {
      Overwrite(700'000, std::string(1, static_cast<char>(ReadFile(file).at(700'000) ^ 1)));
    };
    return {
        {"a flipped bit", flip},
        {"a cut", [this] { std::filesystem::resize_file(file, 300'000); }},
        {"an emptied file", [this] { std::filesystem::resize_file(file, 0); }},
        {"another catalog's file", [this] { Overwrite(0, ReadFile(folder / "files/other.abd")); }}};
  }
  Server& ServeWithOther() {
    db(Cat("SELECT artifact_bloom.create_catalog('other'), artifact_bloom.add('other', ",
           SqlSamples("other", 40'000), ")"));
    Server& server = Serve(options);
    server.AwaitFilter("other");
    return server;
  }

  const Strings options = {"--snapshot-dir", folder / "files", "--max-cache-bytes", "64KiB"};
  const std::string file = folder / "files/default.abd";
};

TEST_F(DigestFiles, AnswerWithoutTheTableAndShowInStatus) {
  const Server& server = Serve(options);
  Remove("a", 1000);
  Add("b", 10);
  ASSERT_TRUE(Reaches(server, "catalog_version", 3));
  Sql blocker(db.url());
  blocker("BEGIN; LOCK artifact_bloom.digests");
  EXPECT_EQ(server->CountPresent(Samples("a", 50'000), Latest()), 39'000);
  EXPECT_EQ(server->CountPresent(Samples("b", 20)), 10);
  EXPECT_TRUE(Prints(server.Cli({"status"}), "at version 1, 1,010 changes since; answers reads"));
  blocker("COMMIT");
  EXPECT_EQ(server.Metric("cache_complete"), 1);
  EXPECT_LE(server.Metric("cache_bytes"), 1024);
  EXPECT_EQ(server.Metric("digest_file_bytes"), std::filesystem::file_size(file));
  EXPECT_EQ(std::filesystem::status(file).permissions(), std::filesystem::perms{0600});
  EXPECT_TRUE(Prints(Program({"snapshot", "inspect", file, "--json"}), R"("digest_count":40000)"));

  ASSERT_TRUE(Prints(server.Cli({"catalog", "drop", "default", "--force"})));
  EXPECT_TRUE(Eventually([&] { return std::filesystem::is_empty(folder / "files"); }));
}

TEST_F(DigestFiles, AreNotWrittenWithoutMemoryForExactSets) {
  Serve(kNoCache + Strings{"--snapshot-dir", folder / "files"}).Stop();
  EXPECT_TRUE(std::filesystem::exists(folder / "files/default.abf"));
  EXPECT_FALSE(std::filesystem::exists(file));
}

TEST_F(DigestFiles, LetAServerRestartWithoutAScanAfterTheirFirstVersionIsPruned) {
  Server& server = Serve(options + Strings{"--retention", "2s"});
  Remove("a", 100);
  Add("a", 100);
  ASSERT_TRUE(Eventually([&] {
    return server->GetStatus().value().cache().file().catalog_version() == 3 &&
           db("SELECT min(version) FROM artifact_bloom.versions") == "3";
  }));
  server.Stop();
  Add("b");
  server.Start();
  server.AwaitFilter();
  EXPECT_TRUE(UsesFile(server));
  EXPECT_TRUE(server->Has(Sample("b")));
  EXPECT_EQ(server.Metric("snapshot_warm_start_count_total"), 1);
  EXPECT_THAT(server.log(), Not(HasSubstr("scan")));
}

TEST_F(DigestFiles, ThatAreDamagedDuringUseCostNoAnswerAndAreWrittenAgain) {
  Server& server = ServeWithOther();
  for (const auto& [name, damage] : Damages()) {
    SCOPED_TRACE(name);
    const double failures = server.Metric("snapshot_load_failure_count_total");
    damage();
    EXPECT_TRUE(UsesFile(server));
    EXPECT_EQ(server.Metric("snapshot_load_failure_count_total"), failures + 1);
  }
  // A file that is deleted, or replaced by a rename, stays whole for whoever has it open.
  std::filesystem::rename(WriteFile(folder / "junk", "junk"), file);
  EXPECT_TRUE(UsesFile(server));
}

TEST_F(DigestFiles, ThatAreDamagedBeforeAStartCostNoAnswerAndAreWrittenAgain) {
  Server& server = ServeWithOther();
  for (const auto& [name, damage] : Damages()) {
    SCOPED_TRACE(name);
    server.Stop();
    damage();
    EXPECT_EQ(Program({"snapshot", "verify", file}).exit_code, name.contains("catalog") ? 0 : 2);
    server.Start();
    EXPECT_TRUE(UsesFile(server));
    EXPECT_EQ(server.Metric("snapshot_load_failure_count_total"), 1);
    EXPECT_EQ(server.Metric("snapshot_scan_count_total"), 1);
  }
}

// A limit on the size of files stands in for a full disk: both make write(2) fail.
TEST_F(DigestFiles, ThatDoNotFitTheDiskLeaveAnswersExactAndComeBackWithRoom) {
  Server& server = Serve(options);
  rlimit quota{500'000, RLIM_INFINITY};
  ASSERT_EQ(prlimit(server.process().pid(), RLIMIT_FSIZE, &quota, nullptr), 0);
  const std::string old = ReadFile(file);
  Add("b", 35'000);
  ASSERT_TRUE(Reaches(server, "snapshot_save_failure_count_total", 1));
  EXPECT_TRUE(UsesFile(server));
  EXPECT_TRUE(ReadFile(file) == old);
  EXPECT_TRUE(Eventually([&] { return server->GetStatus()->problem().contains("not written"); }));

  quota.rlim_cur = RLIM_INFINITY;
  ASSERT_EQ(prlimit(server.process().pid(), RLIMIT_FSIZE, &quota, nullptr), 0);
  ASSERT_TRUE(Reaches(server, "digest_file_merge_count_total", 1));
  EXPECT_EQ(server->CountPresent(Samples("b", 36'000)), 35'000);
  EXPECT_EQ(server.Metric("snapshot_scan_count_total"), 1);
}

TEST_F(DigestFiles, SurviveAKillWhileOneIsWritten) {
  Server& server = Serve(options);
  const auto is_writing = [&] {
    return std::ranges::any_of(
        std::filesystem::directory_iterator(folder / "files"),
        [](const auto& entry) { return entry.path().string().contains(".abd.partial"); });
  };
  ASSERT_TRUE(Eventually([&] {
    const Process rebuild({kProgram, "rebuild", "--server", server.address()});
    for (const TimePoint end = Clock::Real().Now() + 5s;
         !is_writing() && Clock::Real().Now() < end;)
      std::this_thread::sleep_for(200us);
    server.process().Stop(SIGKILL);
    const bool was_writing = is_writing();
    EXPECT_TRUE(Prints(Program({"snapshot", "verify", file})));
    server.Start();
    return was_writing;
  }));
  EXPECT_TRUE(UsesFile(server));
  EXPECT_FALSE(is_writing());
  EXPECT_EQ(server.Metric("snapshot_scan_count_total"), 0);
}

}  // namespace
}  // namespace artifact_bloom
