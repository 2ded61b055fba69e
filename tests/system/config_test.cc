#include "tests/system/feed_fixture.h"

namespace artifact_bloom {
namespace {

class Configuration : public System {
 public:
  Configuration() {
    for (const Digest& digest : Pick("01")) WriteFile(folder / ("flat/" + digest.Hex()), "blob");
    WriteFile(folder / ("oci/blobs/sha256/" + Sample("a", 2).Hex()), "blob");
  }

  std::string FeedTable(const std::string& name, const std::string& store,
                        const std::string& more = "") const {
    return Cat("[feeds.", name, "]\nsource = '", folder / store, "'\n", more, "\n");
  }
  // Returns what the server has logged about it.
  std::string Reload(Server& server, const std::string& text) const {
    const size_t before = server.log().size();
    WriteFile(file, text);
    kill(server.process().pid(), SIGHUP);
    std::string said;
    EXPECT_TRUE(Eventually([&] {
      said = server.log().substr(before);
      return said.contains("keeping the feeds") || said.contains("read the configuration again");
    }));
    return said;
  }
  static bool ComesToHold(const Server& server, const std::string& catalog,
                          std::string_view digits) {
    return Eventually([&] {
      const auto answers = ApiFor(server, catalog).Ask(Samples("a", 10), Latest());
      return answers.ok() && DigitsOf(answers->exists) == digits;
    });
  }

  const std::string file = folder / "serve.toml";
};

TEST_F(Configuration, GivesAnyOptionAndYieldsToFlagsAndVariables) {
  WriteFile(file, Cat("database = '", db.url(), "'\ntarget_fpp = 0.01\nfilter = 'classic'\n",
                      "expected-items = 50_000\nread-only = true\npoll-only = false\n",
                      "max-cache-bytes = '1MiB'\nhttp-host = ['a.example', 'b.example']\n",
                      "listen = 'not an address'\n"));
  const Server& server = servers.emplace_back(
      Strings{"--config", file}, Launch{.environment = {"ARTIFACT_BLOOM_FILTER=blocked"}});
  server.AwaitFilter();
  const v1::FilterStatus filter = server->GetStatus().value().filter();
  EXPECT_EQ(std::tuple(filter.target_fpp(), filter.kind(), filter.expected_items()),
            std::tuple(0.01, "blocked", 50'000));
  EXPECT_TRUE(FailsWith(server->Update(Pick("0")), StatusCode::kFailedPrecondition, "read-only"));
}

TEST_F(Configuration, ThatIsBadIsRefusedByLineWithoutItsSecrets) {
  for (const auto& [text, cause] : std::vector<std::pair<std::string, std::string>>{
           {"\nlisen = 'x'", "line 2: there is no setting 'lisen'"},
           {"threads = 0", "line 1: threads: it must be at least 1"},
           {"threads = [1, 2]", "line 1: threads takes one value"},
           {"insecure = 'perhaps'", "line 1: insecure must be true or false"},
           {"retention = 24", "line 1: retention"},
           {"read-only = true\nread_only = false", "is set twice"},
           {"\n\ndatabase = postgresql://u:s3cret@h/d", "line 3, column"},
           {"database = s3cret", "line 1, column"},
           {"config = 'other'", "no setting 'config'"},
           {"[server]\nthreads = 1", "line 1: there is no table 'server'"},
           {"[feeds.Bad]\nsource = 'x'", "line 1: 'Bad' is not a catalog name"},
           {"\n[feeds.a]\ninterval = '1h'", "line 2: feed a: it needs a source"},
           {FeedTable("a", "oci", "threads = 1"), "line 3: there is no setting 'threads'"},
           {FeedTable("a", "oci", "layouts = ['data/*']"), "line 3: layouts"},
           {FeedTable("a", "oci", "max-removal = 101"), "line 3: max-removal"},
           {FeedTable("a", "oci", "region = 'x'"), "are for a bucket"}}) {
    const Outcome outcome = Admin({"serve", "--config", WriteFile(file, text)});
    EXPECT_TRUE(Refuses(outcome, cause)) << text;
    EXPECT_THAT(outcome.err, testing::AllOf(HasSubstr(file), Not(HasSubstr("s3cret"))));
  }
}

TEST_F(Configuration, IsReadAgainOnSighupToAddChangeAndRemoveFeeds) {
  const std::string flat = FeedTable("one", "flat", "layouts = ['{hex}']\ninterval = '2h'");
  Server& server = Serve({"--config", WriteFile(file, flat)});
  EXPECT_TRUE(ComesToHold(server, "one", "01"));
  ASSERT_TRUE(Reaches(server, "sync_count_total", 1, "one"));

  EXPECT_THAT(Reload(server, "threads = 3\n" + flat + FeedTable("two", "oci")),
              HasSubstr("the change of threads takes effect at the next start"));
  EXPECT_TRUE(ComesToHold(server, "two", "2"));
  EXPECT_EQ(server.Metric("sync_interval_seconds", "one"), 7200);
  EXPECT_EQ(server.Metric("sync_count_total", "one"), 1);

  EXPECT_THAT(Reload(server, flat + "[feeds.two\n"), HasSubstr("line 5"));
  EXPECT_TRUE(Prints(server.Cli({"sync", "--catalog", "two"}), "listed 1"));

  Reload(server, FeedTable("one", "oci", "max-removal = 100"));
  EXPECT_TRUE(ComesToHold(server, "one", "2"));
  EXPECT_TRUE(Refuses(server.Cli({"sync", "--catalog", "two"}), "no --sync for catalog"));
}

TEST_F(Configuration, ThatIsHugeOrAPipeIsRefusedAndTheServerGoesOn) {
  const std::string tokens = WriteFile(folder / "tokens", "t admin *\n");
  Server& server = Start(db.url(), {"--config", WriteFile(file, ""), "--tokens-file", tokens});
  const auto dotted = [](int parts) {
    std::string key;
    for (int i = 0; i < parts; ++i) key += "a.";
    return key + "a = 1";
  };
  std::string many;
  for (int i = 0; i < 100'000; ++i) many += Cat("k", i, "=1\n");
  EXPECT_THAT(Reload(server, dotted(50'000)), HasSubstr("more than 4096 of the character '.'"));
  EXPECT_THAT(Reload(server, dotted(4096)), HasSubstr("there is no table 'a'"));
  EXPECT_THAT(Reload(server, many), HasSubstr("more than 4096 of the character '='"));

  for (const std::string& path : {std::string(file), tokens}) {
    MustExecute({"mkfifo", folder / "pipe"});
    std::filesystem::rename(folder / "pipe", path);
    kill(server.process().pid(), SIGHUP);
    EXPECT_TRUE(Eventually([&] { return server.log().contains(path + " is a pipe"); }));
  }
  server.Stop();
}

TEST_F(Configuration, OfThePackageAndOfEachDeploymentIsAccepted) {
  for (const char* name : {"systemd", "compose", "kubernetes/sidecar", "kubernetes/standalone"}) {
    // All options are checked together last of all, so this error shows that the file was taken.
    EXPECT_TRUE(Refuses(Admin({"serve", "--config", Cat(SOURCE_DIR "/deploy/", name, "/serve.toml"),
                               "--poll-interval", "1h"}),
                        "--poll-interval must be"))
        << name;
  }
}

}  // namespace
}  // namespace artifact_bloom
