#include <absl/strings/str_replace.h>
#include <absl/strings/str_split.h>

#include "tests/system/manual.h"
#include "tests/system/redis_fixture.h"

// What an application needs that moves here from Redis.

namespace artifact_bloom {
namespace {

using testing::StartsWith;
using MovingFromRedis = WithRedisPort;

TEST_F(MovingFromRedis, AnApplicationFindsItsFilterMissingAndCreatesItByAnInsert) {
  ServeRedis();
  RespConnection redis(port);
  EXPECT_EQ(redis({"EXISTS", "seen", "default", "default:cached"}), ":2");
  EXPECT_EQ(redis({"BF.INFO", "seen"}), "-ERR not found");
  for (const Strings& options : {Strings{}, {"CAPACITY", "100", "NOCREATE"}})
    EXPECT_THAT(redis(Strings{"BF.INSERT", "seen:keys"} + options + Strings{"ITEMS", "a"}),
                HasSubstr("no catalog"));
  for (const Strings& rest : {Strings{"ERROR", "2", "ITEMS", "a"},
                              {"CAPACITY", "100", "ITEMS"},
                              {"a", "b"},
                              {"CAPACITY", "1"}})
    EXPECT_THAT(redis(Strings{"BF.INSERT", "seen:keys"} + rest), StartsWith("-ERR"));
  EXPECT_THAT(redis.Pipeline({{"EXISTS", "seen"},
                              {"BF.INSERT", "seen:keys", "CAPACITY", "100", "ERROR", "0.01",
                               "ITEMS", "a", "items", "a"},
                              {"bf.insert", "seen:keys", "nocreate", "items", "a", "b"},
                              {"EXISTS", "seen"},
                              {"BF.INFO", "seen", "ITEMS"}}),
              ElementsAre(":0", "*3 :1 :1 :0", "*2 :0 :1", ":1", "*1 :3"));
  EXPECT_THAT(
      redis({"BF.INFO", "seen"}),
      testing::MatchesRegex(
          R"(\*10 \+Capacity :[0-9]+ \+Size :[0-9]+ \+Number of filters :1 \+Number of items inserted :3 \+Expansion rate :2)"));
}

TEST_F(MovingFromRedis, ATokenSeesAndCreatesNoMoreThanItsRoleAllows) {
  ServeRedis(
      {"--tokens-file", WriteFile(folder / "tokens", "reader read default\nwriter write *\n")});
  RespConnection redis(port);
  redis({"AUTH", "reader"});
  for (const Strings& command : {Strings{"EXISTS", "default", "other"},
                                 {"BF.INFO", "other"},
                                 {"SSCAN", "default", "0"},
                                 {"SISMEMBER", "other", "x"}})
    EXPECT_THAT(redis(command), StartsWith("-NOPERM")) << command[0];
  redis({"AUTH", "writer"});
  EXPECT_THAT(redis({"BF.INSERT", "other", "CAPACITY", "1", "ITEMS", Item(0)}),
              HasSubstr("no catalog"));
}

TEST_F(MovingFromRedis, AnItemIsReadByItsCatalogsAlgorithmEvenIfTheServerHasYetToSeeThat) {
  ServeWithoutPolling({"--redis-listen", LoopbackAddress(port)});
  db("SELECT artifact_bloom.create_catalog(name, algorithm => 'md5') FROM unnest('{one, "
     "two}'::text[]) name");
  const std::string md5 = Item(0).substr(32);
  EXPECT_THAT(RespConnection(port).Pipeline({{"SADD", "one:raw", md5},
                                             {"MULTI"},
                                             {"SADD", "two", md5},
                                             {"EXEC"},
                                             {"SISMEMBER", "one", "md5:" + md5}}),
              ElementsAre(":1", "+OK", "+QUEUED", "*1 :1", ":1"));
}

TEST_F(MovingFromRedis, AScanGivesEachLastingDigestOnceAlsoIfManyBeginAlike) {
  const Server& server = ServeRedis();
  std::vector<Digest> lasting = Samples("a", 300);
  for (Digest& digest : std::span(lasting).first(40))
    std::fill_n(digest.bytes.begin(), 8, digest.bytes[9] % 2 == 0 ? 0 : 0xff);
  ASSERT_TRUE(IsOk(server->Update(lasting)));
  RespConnection redis(port);
  std::multiset<std::string> listed;
  uint64_t steps = 0;
  for (std::string cursor = "0"; steps == 0 || cursor != "0"; Add("later", 1, steps++)) {
    const Strings words = absl::StrSplit(redis({"SSCAN", "default", cursor, "COUNT", "7"}), ' ');
    cursor = words.at(2);
    listed.insert(words.begin(), words.end());
    if (steps == 0) {
      ASSERT_TRUE(IsOk(server->Update({}, std::span(lasting).last(1))));
    }
  }
  lasting.pop_back();
  for (const Digest& digest : lasting) EXPECT_EQ(listed.count(digest.Hex()), 1);
  EXPECT_GT(steps, 1);
  EXPECT_EQ(redis({"SSCAN", "default", "0", "MATCH", Item(50).substr(0, 12) + "*"}),
            "*2 $1 0 *1 $64 " + Item(50));
  for (const Strings& rest : {Strings{"default:keys", "0"},
                              {"default", "-1"},
                              {"default", "0", "COUNT"},
                              {"default", "0", "COUNT", "0"}})
    EXPECT_THAT(redis(Strings{"SSCAN"} + rest), StartsWith("-ERR"));
}

TEST_F(MovingFromRedis, TheManualsCommandsCopyEachKindOfSet) {
  const Server& server = ServeRedis();
  const int old_port = FreePort();
  const Process old({"redis-server", "--bind", "127.0.0.1", "--port", Cat(old_port), "--save", ""});
  ASSERT_TRUE(Eventually([&] { return IsListening(old_port); }));
  std::map<std::string, Strings> sets = {{"users", {"ada", " é\t\"x\"", "two\nlines", ""}}};
  for (uint64_t i = 0; i < 3000; ++i) {
    sets["images"].push_back(Item(i));
    sets["chunks"].emplace_back(AsText(Sample("b", i).bytes));
  }
  for (const auto& [name, members] : sets)
    RespConnection{old_port}(Strings{"SADD", name} + members);
  const std::string script =
      absl::StrReplaceAll(BlocksOf(SectionOf("redis.md", "## Moving from Redis"), "sh"),
                          {{"6379", Cat(old_port)}, {"6380", Cat(port)}});
  ASSERT_TRUE(Prints(Execute({"bash", "-ec", "PATH=" BINARY_DIR ":$PATH\n" + script},
                             {.environment = {"ARTIFACT_BLOOM_SERVER=" + server.address()}})));
  RespConnection redis(port);
  for (const auto& [name, members] : sets) {
    EXPECT_EQ(redis({"SCARD", name}), Cat(":", members.size()));
    EXPECT_EQ(redis(Strings{"SREM", name + (name == "users" ? ":keys" : ":raw")} + members),
              Cat(":", members.size()));
  }
}

}  // namespace
}  // namespace artifact_bloom
