#include <sys/socket.h>

#include "tests/harness/http.h"
#include "tests/system/redis_fixture.h"

// The Redis port has the guards and the limits of the other front ends.

namespace artifact_bloom {
namespace {

using testing::StartsWith;

class RedisLimits : public WithRedisPort {
 public:
  Server& ServeWithTokens(const Strings& options = {}) {
    return ServeRedis(options + Strings{"--tokens-file", tokens});
  }
  RespConnection As(const std::string& token) const {
    RespConnection redis(port);
    EXPECT_EQ(redis({"AUTH", token}), "+OK");
    return redis;
  }

  const std::string tokens =
      WriteFile(folder / "tokens", "r-s3cret read *\nw-s3cret write default\n");
  const Strings check = {"SISMEMBER", "default", Item(0)};
  const Strings add = {"SADD", "default", Item(0)};
};

TEST_F(RedisLimits, TakesTheSameTokensAndRateLimit) {
  const Server& server = ServeWithTokens({"--rate-limit", "100"});
  RespConnection redis(port);
  for (const Strings& command : {check, {"PING"}, {"HELLO", "3"}, {"MULTI"}, {"INFO"}})
    EXPECT_THAT(redis(command), StartsWith("-NOAUTH"));
  EXPECT_EQ(redis({"AUTH", "wrong-s3cret"}), "-WRONGPASS the token is not known");
  EXPECT_FALSE(ApiFor(server, "default", "wrong-s3cret").GetStatus().ok());
  EXPECT_EQ(server.Metric("token_refusal_count_total", ""), 2);
  EXPECT_THAT(redis({"HELLO", "2", "AUTH", "default", "r-s3cret"}), StartsWith("*14"));
  EXPECT_EQ(redis(check), ":0");
  EXPECT_THAT(redis(add), StartsWith("-NOPERM"));
  EXPECT_EQ(redis({"AUTH", "anyone", "w-s3cret"}), "+OK");
  EXPECT_EQ(redis(add), ":1");
  EXPECT_THAT(redis({"SCARD", "other"}), StartsWith("-NOPERM"));
  EXPECT_THAT(redis({"BF.RESERVE", "default", "0.1", "1"}), StartsWith("-NOPERM"));

  RespConnection greedy = As("r-s3cret");
  const Strings many = Strings{"SMISMEMBER", "default"} + Strings(5000, Item(0));
  EXPECT_TRUE(Eventually([&] { return greedy(many).starts_with("*5000"); }));
  EXPECT_THAT(greedy(check), testing::AllOf(StartsWith("-TRYAGAIN"), HasSubstr("rate limit")));

  ASSERT_TRUE(IsOk(ReplaceFile(tokens, {"another read *\n"})));
  EXPECT_TRUE(Eventually([&] { return redis(check).starts_with("-NOAUTH"); }));
  EXPECT_THAT(server.log(), Not(HasSubstr("s3cret")));
}

TEST_F(RedisLimits, TakesTheSameCertificatesAndReloadsThem) {
  for (const char* authority : {"ca", "other-ca"}) Issue(authority);
  for (const char* name : {"server", "client"}) Issue(name, "ca");
  Issue("stranger", "other-ca");
  ServeRedis(Identity("server") + Strings{"--tls-client-ca", folder / "ca.pem"});
  const auto cli = [&](const std::string& authority, const std::string& name,
                       const Strings& command) {
    return Execute(Strings{"redis-cli", "-p", Cat(port), "--tls", "--cacert",
                           folder / (authority + ".pem"), "--cert", folder / (name + ".pem"),
                           "--key", folder / (name + ".key")} +
                   command)
        .out;
  };
  EXPECT_EQ(cli("ca", "stranger", add), "");
  EXPECT_EQ(RespConnection(port)(add).find(':'), std::string::npos);
  EXPECT_EQ(cli("ca", "client", add), "1\n");
  // Both ways, this takes several TLS records.
  EXPECT_EQ(cli("ca", "client", Strings{"SMISMEMBER", "default"} + Strings(10'000, Item(0))).size(),
            20'000);
  Issue("server", "other-ca");
  EXPECT_TRUE(Eventually([&] { return cli("other-ca", "client", check) == "1\n"; }));
}

TEST_F(RedisLimits, AWebPagesRequestRunsNoCommand) {
  ServeRedis();
  const std::string body =
      Cat("\r\n", RespConnection::Format(add), "SADD default ", Item(0), "\r\n");
  for (const std::string& request :
       {HttpConnection::Format("POST", "/", body),
        HttpConnection::Format("POST", "/" + std::string(70'000, 'x'), body),
        "\x16\x03\x01" + body}) {
    RespConnection page(port);
    page.Send(request);
    EXPECT_THAT(page.Receive(), StartsWith("-ERR Protocol error"));
    EXPECT_EQ(page.Receive(), "");
  }
  EXPECT_EQ(HeadVersion(), 0);
  RespConnection person(port);
  person.Send("\r\nping\r\n  sadd default  " + Item(0) + "\n");
  EXPECT_EQ(person.Receive(), "+PONG");
  EXPECT_EQ(person.Receive(), ":1");
}

TEST_F(RedisLimits, ALengthIsRefusedBeforeItsBytesArrive) {
  ServeWithTokens();
  for (const char* start : {"*999999999\r\n", "*1\r\n$999999999999\r\n", "*1\r\n$-1\r\n",
                            "*1\r\n:1\r\n", "*1\r\n$1\r\nab\r\n", "*99999999999999999999999"}) {
    RespConnection redis = As("r-s3cret");
    redis.Send(RespConnection::Format(check) + start);
    EXPECT_EQ(redis.Receive(), ":0");
    EXPECT_THAT(redis.Receive(), StartsWith("-ERR Protocol error")) << start;
    EXPECT_EQ(redis.Receive(), "");
  }
  RespConnection stranger(port);
  stranger.Send("*2\r\n$4\r\nAUTH\r\n$100000\r\n");
  EXPECT_THAT(stranger.Receive(), StartsWith("-NOAUTH"));
  EXPECT_THAT(As("r-s3cret")(Strings{"SMISMEMBER", "default"} + Strings(100'000, Item(0))),
              StartsWith("*100000 :0"));
}

TEST_F(RedisLimits, AClientThatTricklesOrDoesNotReadCostsOnlyItself) {
  const Server& server =
      ServeWithTokens({"--client-timeout", "2s", "--max-request-bytes", "16MiB"});
  RespConnection idle = As("w-s3cret");
  const RespConnection stranger(port);
  const RespConnection deaf = As("r-s3cret");
  const std::string echo = RespConnection::Format({"ECHO", std::string(100'000, 'x')});
  int sent = 0;
  while (sent < 1000 &&
         send(deaf.socket().descriptor(), echo.data(), echo.size(), MSG_NOSIGNAL) > 0) {
    ++sent;
    ASSERT_EQ(idle(check), ":0");
  }
  EXPECT_LT(sent, 1000);
  ASSERT_TRUE(Eventually([&] { return server.Metric("request_bytes", "") == 0; }));

  const RespConnection deaf_stranger(port);
  std::string pings;
  while (pings.size() < echo.size()) pings += "PING\n";
  EXPECT_TRUE(Eventually([&] {
    EXPECT_LT(server.Metric("request_bytes", ""), 1 << 20);
    return send(deaf_stranger.socket().descriptor(), pings.data(), pings.size(), MSG_NOSIGNAL) < 0;
  }));

  const RespConnection trickler = As("r-s3cret");
  trickler.Send(echo.substr(0, 50'000));
  EXPECT_TRUE(Eventually([&] {
    send(trickler.socket().descriptor(), "x", 1, MSG_NOSIGNAL);
    return !IsSilent(trickler.socket()) && !IsSilent(stranger.socket());
  }));
  EXPECT_TRUE(Eventually([&] { return server.Metric("request_bytes", "") == 0; }));
  EXPECT_THAT(server.log(), HasSubstr("closing Redis connections"));
  EXPECT_EQ(idle(check), ":0");
}

TEST_F(RedisLimits, ALongPipelineMayBeSentWholeBeforeAReplyIsRead) {
  Add("a");
  ServeRedis();
  std::vector<Strings> commands(60'000, {"SISMEMBER", "default:cached", Item(1)});
  commands.back() = check;
  const Strings replies = RespConnection(port).Pipeline(commands);
  EXPECT_EQ(std::ranges::count(replies, ":0"), commands.size() - 1);
  EXPECT_EQ(replies.back(), ":1");
}

TEST_F(RedisLimits, AWriteWaitsForItsCommitAndIsDroppedIfItsClientLeaves) {
  Server& server = ServeRedis();
  Sql holder(db.url());
  holder("BEGIN; SELECT artifact_bloom.hold_catalog('default')");
  RespConnection patient(port);
  patient.Send(RespConnection::Format(add));
  RespConnection(port).Send(RespConnection::Format({"SADD", "default", Item(1)}));
  ASSERT_TRUE(Reaches(server, "write_waiting", 2));
  EXPECT_TRUE(IsSilent(patient.socket()));

  // A drain lets it finish, and closes an idle connection at once.
  RespConnection idle(port);
  ASSERT_EQ(idle({"PING"}), "+PONG");
  kill(server.process().pid(), SIGTERM);
  EXPECT_EQ(idle.Receive(), "");
  holder("ROLLBACK");
  EXPECT_EQ(patient.Receive(), ":1");
  EXPECT_EQ(server.process().Wait().exit_code, 0);
  EXPECT_EQ(db("SELECT live_count FROM artifact_bloom.catalogs"), "1");
}

TEST_F(RedisLimits, ADrainEndsAWriteThatCannotFinish) {
  Server& server = ServeRedis({"--drain-timeout", "200ms"});
  Sql holder(db.url());
  holder("BEGIN; SELECT artifact_bloom.hold_catalog('default')");
  RespConnection redis(port);
  redis.Send(RespConnection::Format(add));
  ASSERT_TRUE(Reaches(server, "write_waiting", 1));
  server.Stop();
  EXPECT_EQ(redis.Receive(), "");
}

TEST_F(RedisLimits, ACommandBeyondTheLimitsGetsItsErrorAndThenTheConnectionIsClosed) {
  // No time limit helps here.
  ServeWithTokens({"--client-timeout", "1h"});
  for (const Strings& items : {Strings(150'000, Item(0)), Strings{std::string(17 << 20, 'x')}}) {
    RespConnection redis = As("r-s3cret");
    EXPECT_THAT(redis(Strings{"SMISMEMBER", "default:keys"} + items),
                StartsWith("-ERR Protocol error: the command has more than"));
    EXPECT_EQ(redis.Receive(), "");
    // While a socket is only half closed, it goes on taking bytes.
    EXPECT_TRUE(Eventually([&] {
      std::this_thread::sleep_for(1500ms);
      send(redis.socket().descriptor(), "x", 1, MSG_NOSIGNAL);
      return send(redis.socket().descriptor(), "x", 1, MSG_NOSIGNAL) < 0;
    }));
  }
}

TEST_F(RedisLimits, ATransactionIsLimitedInSizeAndInTime) {
  const Server& server = ServeWithTokens({"--client-timeout", "4s"});
  RespConnection redis = As("r-s3cret");
  const Strings large = {"SISMEMBER", "other:keys", std::string(9 << 20, 'x')};
  EXPECT_THAT(redis.Pipeline({{"MULTI"}, large, large}),
              ElementsAre("+OK", "+QUEUED", HasSubstr("may have 16.0 MiB in all")));
  EXPECT_LT(server.Metric("request_bytes", ""), 32 << 20);
  EXPECT_EQ(redis.Receive(), "");
  EXPECT_TRUE(Eventually([&] { return server.Metric("request_bytes", "") == 0; }));
  EXPECT_THAT(server.log(), HasSubstr("closing Redis connections"));
}

TEST_F(RedisLimits, AFloodOfUnknownCommandsGetsOnlyItsTurns) {
  ServeWithTokens();
  std::string flood;
  while (flood.size() < 16'000) flood += "x\n";
  RespConnection stranger(port);
  stranger.Send(flood);
  int replies = 0;
  while (stranger.Receive().starts_with("-NOAUTH")) ++replies;
  EXPECT_EQ(replies, 66);

  // One that has logged in is served in many turns, and gets every reply in order.
  RespConnection flooder = As("r-s3cret");
  flooder.Send(flood + RespConnection::Format(check));
  for (int i = 0; i < 8000; ++i) ASSERT_THAT(flooder.Receive(), StartsWith("-ERR unknown"));
  EXPECT_EQ(flooder.Receive(), ":0");
}

}  // namespace

}  // namespace artifact_bloom
