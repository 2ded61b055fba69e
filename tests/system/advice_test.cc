#include <absl/strings/str_replace.h>
#include <absl/strings/str_split.h>
#include <grpcpp/server_builder.h>

#include "tests/system/attach_fixture.h"
#include "tests/system/feed_fixture.h"

// A command that a message suggests does what the message says, to the catalog that it is about.

namespace artifact_bloom {
namespace {

// The arguments of the first command that `message` quotes, with a user's values filled in.
Strings SuggestedIn(const std::string& message,
                    const std::map<std::string, std::string>& placeholders = {}) {
  constexpr std::string_view kStart = "'artifact-bloom ";
  if (!message.contains(kStart)) throw std::runtime_error("no command is suggested in: " + message);
  const size_t start = message.find(kStart) + kStart.size();
  const std::string command = message.substr(start, message.find('\'', start) - start);
  return absl::StrSplit(absl::StrReplaceAll(command, placeholders), ' ');
}

using AdviceOnFeeds = Fed;

TEST_F(AdviceOnFeeds, SettlesAMassRemovalAndAnEmptySource) {
  Add("untouched", 3);
  const auto blob = [&](int i) { return folder / ("store/cas/" + Sample("a", i).Hex()); };
  for (int i = 0; i < 7; ++i) WriteFile(blob(i), "blob");
  const Server& server = Serve(kOften + Strings{"--sync", "images=" + folder / "store"});
  ASSERT_TRUE(Reaches(server, "sync_count_total", 1, "images"));
  const Api images = ApiFor(server, "images");
  WriteFile(folder / ("few/cas/" + Sample("a", 6).Hex()), "blob");
  std::filesystem::create_directory(folder / "none");
  for (const auto& [content, problem, left] :
       {std::tuple("few", "would remove", 1), {"none", "is empty", 0}}) {
    std::filesystem::rename(folder / "store", folder / Cat("before-", content));
    std::filesystem::rename(folder / content, folder / "store");
    std::string advice;
    ASSERT_TRUE(
        Eventually([&] { return (advice = images.GetStatus()->problem()).contains(problem); }));
    EXPECT_TRUE(Prints(server.Cli(SuggestedIn(advice))));
    EXPECT_EQ(images.CountPresent(Samples("a", 7), Latest()), left);
    EXPECT_EQ(server->CountPresent(Samples("untouched", 3), Latest()), 3);
  }
}

using Advice = Attached;

TEST_F(Advice, MakesAMissingSchemaAndCatalog) {
  db("DROP SCHEMA artifact_bloom CASCADE");
  const Outcome refused = Admin({"serve", "--listen", "127.0.0.1:0", "--metrics-listen", "off"});
  ASSERT_TRUE(Prints(Program(SuggestedIn(refused.err, {{"URL", db.url()}}))));
  const Server& server = Serve();
  const Strings add = {"add", "--catalog", "images", Sample("a").Hex()};
  EXPECT_TRUE(Prints(server.Cli(SuggestedIn(server.Cli(add).err, {{"NAME", "images"}}))));
  EXPECT_TRUE(Prints(server.Cli(add), "added 1"));

  for (const Strings& id : {Strings{}, {std::string(32, 'a')}}) {
    const Strings list =
        SuggestedIn(server.Cli(Strings{"lease", "revoke", "--catalog", "images"} + id).err);
    EXPECT_THAT(list, testing::Contains("images"));
    EXPECT_TRUE(Prints(server.Cli(list)));
  }
  EXPECT_TRUE(Refuses(Program({"serv"}), "the commands are serve, check,"));
}

TEST_F(Advice, FillsRepairsAndDetachesTheRightCatalog) {
  app("CREATE TABLE blobs (id int, digest text)");
  Insert(0, 3);
  const std::string script = Attach("blobs", "digest", {"--catalog", "images", "--print-sql"}).out;
  db(script);
  const std::string state = "SELECT state FROM artifact_bloom.poll(5, '{images}')";
  EXPECT_TRUE(Prints(Admin(SuggestedIn(script.substr(script.rfind("-- A server"))))));
  EXPECT_EQ(db(state), "ready");

  const Server& server = Serve();
  const Api images = ApiFor(server, "images");
  const auto follow_advice_on = [&](std::string_view problem) {
    std::string advice;
    ASSERT_TRUE(
        Eventually([&] { return (advice = images.GetStatus()->problem()).contains(problem); }));
    EXPECT_TRUE(Prints(Admin(SuggestedIn(advice))));
  };
  app("ALTER TABLE blobs DISABLE TRIGGER USER");
  follow_advice_on("a trigger on");
  EXPECT_EQ(db(state), "ready");
  app("DROP TABLE blobs");
  follow_advice_on("does not exist");
  EXPECT_EQ(db("SELECT count(*) FROM artifact_bloom.attachments"), "0");
}

TEST_F(Advice, ForACallThatTheServerLacksIsToUpgradeIt) {
  v1::ExistenceService::Service nothing_implemented;
  const int port = FreePort();
  grpc::ServerBuilder builder;
  builder.AddListeningPort(LoopbackAddress(port), grpc::InsecureServerCredentials());
  builder.RegisterService(&nothing_implemented);
  const auto older = builder.BuildAndStart();
  EXPECT_TRUE(Refuses(Program({"lease", "list", "--server", LoopbackAddress(port)}), "upgrade it"));
}

using Messages = System;

TEST_F(Messages, SayWhatIsAskedAndLoadedAndDoNotReorderALine) {
  const Strings files = {"--snapshot-dir", folder / "snapshots"};
  Server& first = Serve(files);
  ASSERT_TRUE(Eventually([&] {
    return std::ranges::any_of(std::filesystem::directory_iterator(files[1]), [](const auto& file) {
      return file.path().filename().native().starts_with("default");
    });
  }));
  first.Stop();
  Add("a", 3);
  const Server& server = Serve(files);
  EXPECT_TRUE(Eventually([&] { return server.log().contains("(3 digests"); })) << server.log();

  EXPECT_TRUE(Refuses(server.Cli({"check", "--catalog",
                                  "a\xe2\x80\xae"
                                  "b",
                                  Sample("a").Hex()}),
                      R"(a\xe2\x80\xaeb)"));
  const Launch with_server{.environment = {"ARTIFACT_BLOOM_SERVER=" + server.address()}};
  EXPECT_THAT(Program({"health", "--metrics-listen", LoopbackAddress(FreePort())}, with_server).err,
              HasSubstr("not ARTIFACT_BLOOM_SERVER"));
}

}  // namespace

}  // namespace artifact_bloom
