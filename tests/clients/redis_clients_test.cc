#include "tests/clients/fixture.h"
#include "tests/harness/redis.h"

namespace artifact_bloom {
namespace {

using RedisClients = WithPackages;

TEST_F(RedisClients, EachLogsInAndUsesSetsFiltersAndTransactions) {
  const int port = FreePort();
  Serve({"--redis-listen", LoopbackAddress(port), "--tokens-file",
         WriteFile(folder / "tokens", "s3cret write *\n")});
  const std::string url = "redis://:s3cret@" + LoopbackAddress(port);
  for (const Strings& command :
       {Strings{python, "-B", Cat(SOURCE_DIR, "/tests/clients/redis/by_redis_py.py"), url},
        {"node", user / "by_node_redis.mjs", url, "2"},
        {"node", user / "by_node_redis.mjs", url, "3"},
        {user / "by_redigo", url}}) {
    EXPECT_TRUE(Prints(Execute(command), "2\n0 1 1 0\nrefused\n")) << command[0];
    // As go-redis connects. It goes on without the notifications, if they are refused.
    EXPECT_THAT(
        RespConnection(port).Pipeline({{"hello", "3", "auth", "default", "s3cret"},
                                       {"client", "maint_notifications", "on"},
                                       {"client", "setinfo", "LIB-NAME", "go-redis(,go1.24)"},
                                       {"srem", "default:keys", "a", "b", "c"}}),
        ElementsAre(testing::StartsWith("%7"), testing::StartsWith("-ERR"), "+OK", ":3"));
  }
}

using GoExample = WithPackages;

TEST_F(GoExample, BacksUpUnderALeaseAndPutsAgainWhatWasCollected) {
  const Server& server = Serve();
  const std::string store = folder / "store";
  const auto back_up = [&](const std::string& name, const Strings& contents) {
    Strings command = {user / "backup", server.address(), store, name};
    for (const std::string& content : contents)
      command.push_back(WriteFile(folder / content, content));
    return Prints(Execute(command), "manifests/" + name);
  };
  const auto blob = [&](std::string_view content) {
    return Cat(store, "/blobs/sha256/", Sha256::Of(content).Hex());
  };
  ASSERT_TRUE(back_up("monday", {"kept", "dropped", "kept"}));
  // A blob that is put a second time would lose this mark.
  WriteFile(blob("kept"), "marked");
  ASSERT_TRUE(back_up("tuesday", {"kept", "new"}));
  EXPECT_EQ(ReadFile(blob("kept")), "marked");

  const std::string manifest = ReadFile(store + "/manifests/tuesday");
  EXPECT_NE(
      Execute({user / "backup", server.address(), store, "tuesday", folder / "dropped"}).exit_code,
      0);
  EXPECT_EQ(ReadFile(store + "/manifests/tuesday"), manifest);

  std::filesystem::remove(store + "/manifests/monday");
  ASSERT_TRUE(Prints(server.Cli({"collect", "--store", store + "/blobs", "--layout", "sha256/{hex}",
                                 "--references", store + "/manifests", "--grace", "0"})));
  ASSERT_FALSE(std::filesystem::exists(blob("dropped")));
  ASSERT_TRUE(back_up("wednesday", {"dropped"}));
  EXPECT_EQ(ReadFile(blob("dropped")), "dropped");
  EXPECT_TRUE(server->Has(Sha256::Of("dropped")));
  EXPECT_EQ(db("SELECT count(*) FROM artifact_bloom.leases WHERE state <> 'closed'"), "0");
}

}  // namespace

}  // namespace artifact_bloom
