#include <random>

#include "tests/system/redis_fixture.h"

namespace artifact_bloom {
namespace {

using testing::StartsWith;
using Redis = WithRedisPort;

TEST_F(Redis, ServesSetsAndFiltersInEverySpellingOfAnItem) {
  const Server& server = ServeRedis();
  RespConnection redis(port);
  const std::string raw(AsText(Sample("a", 1).bytes));
  EXPECT_EQ(redis({"SADD", "default", Item(0), "sha256:" + Item(0)}), ":1");
  EXPECT_EQ(redis({"bf.madd", "default", Item(0), raw, Item(1), Item(2)}), "*4 :0 :1 :0 :1");
  EXPECT_EQ(redis({"BF.ADD", "default", Item(2)}), ":0");
  EXPECT_EQ(redis({"SREM", "default", Item(2), Item(3)}), ":1");
  EXPECT_EQ(DigitsOf(server->Ask(Pick("0123")).value().exists), "01");
  EXPECT_EQ(redis({"SMISMEMBER", "default:cached", Item(2), raw}), "*2 :0 :1");
  EXPECT_EQ(redis({"BF.EXISTS", "default:at_least=3", Item(0)}), ":1");
  EXPECT_EQ(redis({"SCARD", "default"}), ":2");

  EXPECT_EQ(redis({"BF.RESERVE", "users:keys", "0.01", "1000", "NONSCALING"}), "+OK");
  EXPECT_EQ(redis({"BF.RESERVE", "users", "0.01", "1000"}), "-ERR item exists");
  EXPECT_EQ(redis({"BF.ADD", "users:keys", "é"}), ":1");
  EXPECT_TRUE(Prints(server.Cli({"check", "--catalog", "users", "--key", "é"})));

  EXPECT_THAT(redis({"HELLO", "3"}), StartsWith("%7 "));
  EXPECT_EQ(redis({"BF.MEXISTS", "users:keys:cached", "é", "e"}), "*2 #t #f");
  EXPECT_EQ(redis({"SISMEMBER", "users:keys", "é"}), ":1");
  EXPECT_EQ(redis({"BF.CARD", "users"}), ":1");
}

TEST_F(Redis, TextOfThirtyTwoBytesIsNoDigestUnlessTheKeySaysRaw) {
  ServeRedis();
  RespConnection redis(port);
  for (const char* text :
       {"d41d8cd98f00b204e9800998ecf8427e", "any other text that has 32 bytes"}) {
    for (const char* command : {"SADD", "SISMEMBER"})
      EXPECT_THAT(redis({command, "default", text}),
                  testing::AllOf(StartsWith("-ERR"), HasSubstr(":raw")));
    EXPECT_EQ(redis({"SADD", "default:raw", text}), ":1");
    EXPECT_EQ(redis({"SISMEMBER", "default", ToHex(AsBytes(text))}), ":1");
  }
  EXPECT_THAT(redis({"SCARD", "default:raw:keys"}), StartsWith("-ERR"));
}

TEST_F(Redis, AnArrayOfNoOrNegativeLengthIsPassedOver) {
  ServeRedis();
  RespConnection redis(port);
  redis.Send("*-10\r\n*0\r\n*-1\r\n");
  EXPECT_EQ(redis({"PING"}), "+PONG");
}

TEST_F(Redis, TryAgainIsOnlyForAWriteThatChangedNothing) {
  ServeRedis({"--write-timeout", "1s"});
  RespConnection redis(port);
  const Strings add = {"SADD", "default", Item(0)};
  Sql holder(db.url());
  holder("BEGIN; SELECT artifact_bloom.hold_catalog('default')");
  EXPECT_THAT(redis(add), StartsWith("-TRYAGAIN"));
  holder("ROLLBACK");

  // The connection to the database breaks during the commit.
  db("CREATE FUNCTION cut() RETURNS trigger LANGUAGE plpgsql AS "
     "'BEGIN PERFORM pg_terminate_backend(pg_backend_pid()), pg_sleep(60); RETURN NULL; END';"
     "CREATE CONSTRAINT TRIGGER cut AFTER INSERT ON artifact_bloom.digests "
     "INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION cut()");
  std::string reply;
  ASSERT_TRUE(Eventually([&] { return (reply = redis(add)).contains("may or may not"); }));
  EXPECT_THAT(reply, StartsWith("-ERR"));
}

TEST_F(Redis, ReadsAreLatestUnlessTheKeySaysOtherwise) {
  ServeWithoutPolling({"--redis-listen", LoopbackAddress(port)});
  RespConnection redis(port);
  Add("a");
  EXPECT_EQ(redis({"SISMEMBER", "default:cached", Item(0)}), ":0");
  EXPECT_EQ(redis({"SCARD", "default:cached"}), ":0");
  EXPECT_EQ(redis({"SISMEMBER", "default", Item(0)}), ":1");
  Add("a", 2);
  EXPECT_EQ(redis({"SCARD", "default:at_least=2"}), ":2");
}

TEST_F(Redis, AnErrorIsNeverAZeroAndSpoilsOnlyItsOwnCommand) {
  Add("a");
  ServeRedis();
  RespConnection redis(port);
  const Strings good = {"SISMEMBER", "default", Item(0)};
  for (const auto& [bad, error] : std::vector<std::pair<Strings, std::string>>{
           {{"SISMEMBER", "nothing", Item(0)}, "there is no catalog"},
           {{"SISMEMBER", "default", "hello\r\n:1"}, "put :keys after"},
           {{"SADD", "default", Item(1), "short"}, "invalid digest"},
           {{"SADD", "default:keys", "fine", "\xff"}, "UTF-8"},
           {{"SISMEMBER", "default:newest", Item(0)}, "no option 'newest'"},
           {{"SISMEMBER", "default:at_least=9", Item(0)}, "version"},
           {{"SISMEMBER", "default"}, "wrong number of arguments for 'sismember'"},
           {{"FLUSHALL"}, "unknown command 'FLUSHALL'"},
           {{"SELECT", "1"}, "only database 0"}}) {
    EXPECT_THAT(redis.Pipeline({good, bad, good}),
                ElementsAre(":1", testing::AllOf(StartsWith("-ERR"), HasSubstr(error)), ":1"));
  }
  EXPECT_EQ(HeadVersion(), 1);
  db.Freeze();
  EXPECT_THAT(redis(good), StartsWith("-TRYAGAIN"));
}

TEST_F(Redis, PipelinedWritesShareOneVersionAndTheReadAfterThemSeesIt) {
  Add("a");
  ServeRedis();
  EXPECT_THAT(RespConnection(port).Pipeline({{"SADD", "default", Item(0), Item(1)},
                                             {"SREM", "default", Item(0), Item(2)},
                                             {"BF.MADD", "default:keys", "x", "x"},
                                             {"SADD", "default", Item(0), Item(1)},
                                             {"SCARD", "default:cached"}}),
              ElementsAre(":1", ":1", "*2 :1 :0", ":1", ":3"));
  EXPECT_EQ(HeadVersion(), 2);
}

TEST_F(Redis, ATransactionIsAtomicOrRefusedWhole) {
  db("SELECT artifact_bloom.create_catalog('other')");
  ServeRedis();
  RespConnection redis(port);
  const Strings add = {"SADD", "default", Item(0)};
  for (const Strings& misfit : {Strings{"SCARD", "default"},
                                {"SADD", "other", Item(0)},
                                {"SADD", "default", "short"},
                                {"DEL", "default"}}) {
    EXPECT_THAT(
        redis.Pipeline({{"MULTI"}, add, misfit, add, {"EXEC"}}),
        ElementsAre("+OK", "+QUEUED", StartsWith("-ERR"), "+QUEUED", StartsWith("-EXECABORT")));
  }
  EXPECT_EQ(redis.Pipeline({{"MULTI"}, add, {"DISCARD"}, {"EXEC"}}).back(),
            "-ERR EXEC without MULTI");
  EXPECT_EQ(HeadVersion(), 0);
  EXPECT_EQ(redis.Pipeline({{"MULTI"}, add, {"BF.ADD", "default:keys", "x"}, add, {"EXEC"}}).back(),
            "*3 :1 :1 :0");
  EXPECT_EQ(redis
                .Pipeline({{"MULTI"},
                           {"SISMEMBER", "default:keys:cached", "x"},
                           {"SCARD", "default"},
                           {"SMISMEMBER", "default", Item(1), Item(0)},
                           {"EXEC"}})
                .back(),
            "*3 :1 :2 *2 :0 :1");
  EXPECT_EQ(HeadVersion(), 1);
}

// Commands of Redis's sets on few items, so that they often meet.
class RandomCommands {
 public:
  explicit RandomCommands(uint64_t seed) : random_(seed) {}

  std::vector<Strings> NextPipeline() {
    std::vector<Strings> commands;
    while (commands.empty() || random_() % 6 != 0) {
      const std::string key = random_() % 2 == 0 ? "default" : "users:keys";
      const bool writes = random_() % 2 == 0;
      if (random_() % 8 == 0) commands.push_back(Other(key));
      const bool is_transaction = random_() % 5 == 0;
      if (is_transaction) commands.push_back({"MULTI"});
      for (uint64_t count = random_() % 4; count > 0; --count)
        commands.push_back(OnSet(key, writes));
      if (is_transaction && random_() % 6 == 0)
        commands.push_back({std::array{"EXEC", "MULTI", "DISCARD"}[random_() % 3], "x"});
      if (is_transaction) commands.push_back({random_() % 6 == 0 ? "DISCARD" : "EXEC"});
    }
    return commands;
  }

 private:
  Strings OnSet(const std::string& key, bool writes) {
    const uint64_t kind = writes ? random_() % 2 : 2 + (random_() % 3);
    Strings words = {std::array{"SADD", "srem", "SMISMEMBER", "SIsMember", "SCARD"}[kind], key};
    for (uint64_t items = kind <= 2 ? 1 + (random_() % 5) : 4 - kind; items > 0; --items) {
      const uint64_t i = random_() % 12;
      words.push_back(key == "default" ? Sample("a", i).Hex() : std::string(i, 'x'));
    }
    return words;
  }
  Strings Other(const std::string& key) {
    const std::vector<Strings> all = {{"PING"},
                                      {"PING", "a"},
                                      {"ECHO", ""},
                                      {"ECHO"},
                                      {"EXEC"},
                                      {"EXEC", "x"},
                                      {"MULTI", "x"},
                                      {"DISCARD", "x"},
                                      {"AUTH", "x"},
                                      {"AUTH", "default", "x"},
                                      {"AUTH", "other", "x"},
                                      {"DISCARD"},
                                      {"SELECT", "0"},
                                      {"SADD", key},
                                      {"SCARD", key, "x"},
                                      {"CLIENT", "GETNAME"},
                                      {"CLIENT", "SETNAME", "n"}};
    return all[random_() % all.size()];
  }

  std::mt19937_64 random_;
};

TEST_F(Redis, GivesTheRepliesOfARealRedisToRandomCommands) {
  db("SELECT artifact_bloom.create_catalog('users')");
  ServeRedis();
  const int real_port = FreePort();
  const Process real(
      {"redis-server", "--bind", "127.0.0.1", "--port", Cat(real_port), "--save", ""});
  ASSERT_TRUE(Eventually([&] { return IsListening(real_port); }));
  for (const int version : {2, 3}) {
    RespConnection ours(port);
    RespConnection theirs(real_port);
    for (RespConnection* connection : {&ours, &theirs}) (*connection)({"HELLO", Cat(version)});
    RandomCommands commands(20'261'229 + version);
    for (int round = 0; round < 150; ++round) {
      const std::vector<Strings> pipeline = commands.NextPipeline();
      ASSERT_EQ(ours.Pipeline(pipeline), theirs.Pipeline(pipeline))
          << testing::PrintToString(pipeline);
    }
  }
  EXPECT_GT(HeadVersion(), 100);
}

TEST_F(Redis, OfWritersThatRaceExactlyOneIsToldThatItAddedAnItem) {
  ServeRedis({"--threads", "2"});
  constexpr int kItems = 300;
  std::array<std::atomic<int>, kItems> winners{};
  std::list<std::jthread> writers;
  for (int writer = 0; writer < 4; ++writer) {
    writers.emplace_back([&, writer] {
      RespConnection redis(port);
      for (int i = writer % 2; i + 1 < kItems; i += 2) {
        const std::string reply = redis({"BF.MADD", "default", Item(i), Item(i + 1)});
        ASSERT_THAT(reply, testing::MatchesRegex("\\*2 :[01] :[01]"));
        winners[i] += reply[4] - '0';
        winners[i + 1] += reply[7] - '0';
      }
    });
  }
  writers.clear();
  for (const std::atomic<int>& count : winners) EXPECT_EQ(count, 1);
}

TEST_F(Redis, WorksWithRedisCliAndRedisBenchmark) {
  const std::string socket = folder / "redis.sock";
  const Server& server = Serve({"--redis-listen", "unix:" + socket});
  EXPECT_EQ(MustExecute({"redis-cli", "-s", socket, "SADD", "default", Item(0)}), "1\n");
  EXPECT_EQ(MustExecute({"redis-cli", "-s", socket, "-3"}, {.input = "BF.CARD default\n"}), "1\n");
  EXPECT_TRUE(Prints(Execute({"redis-cli", "-s", socket, "--pipe"},
                             {.input = RespConnection::Format({"SADD", "default", Item(1)})}),
                     "errors: 0, replies: 1"));
  const Outcome measured =
      Execute({"redis-benchmark", "-s", socket, "-n", "2000", "-c", "4", "-P", "8", "-r", "100",
               "-q", "BF.EXISTS", "default:keys:cached", "__rand_int__"});
  EXPECT_TRUE(Prints(measured, "requests per second"));
  EXPECT_EQ(measured.err, "");
  EXPECT_GE(server.Metric("request_batch_size_sum"), 2000);
}

}  // namespace

}  // namespace artifact_bloom
