#include <sys/socket.h>

#include "platform/limits.h"
#include "tests/system/http_fixture.h"

// One HTTP client's trouble stays with that client.

namespace artifact_bloom {
namespace {

class HttpLimits : public System {
 public:
  Server& ServeTwoTenants(const Strings& options = {}) {
    return Serve(HttpOn(port) + options +
                     Strings{"--tokens-file", WriteFile(folder / "tokens", "a read *\nb read *\n")},
                 {.environment = {"ASAN_OPTIONS=quarantine_size_mb=0"}});
  }
  static std::string Check(const std::string& token, const std::string& body) {
    return HttpConnection::Format("POST", "/v1/catalogs/default/check", body,
                                  {"Authorization: Bearer " + token});
  }
  // A valid body of about that many bytes.
  static std::string Padded(size_t bytes) {
    return R"({"digests": [])" + std::string(bytes, ' ') + "}";
  }
  HttpReply Send(const std::string& request) const {
    HttpConnection client(port);
    client.Send(request);
    return client.Receive();
  }

  const int port = FreePort();
};

TEST_F(HttpLimits, AFloodOfLineBreaksIsRefusedInTheMemoryThatItWasGranted) {
  Server& server = ServeTwoTenants();
  const double kib_before = server.process().Figure("VmHWM");
  EXPECT_TRUE(Replies(Send(Check("a", std::string(15 << 20, '\n'))), 400, "not valid JSON"));
  EXPECT_LT(server.process().Figure("VmHWM") - kib_before, 128 << 10);
  EXPECT_TRUE(Replies(Send(Check("a", "{\r\n\t\"keys\": [[\"a\\\"\\n\"]]\n}\n")), 200));
  EXPECT_TRUE(Replies(Send(Check("a", "{\"keys\": [[\"a\n\"]]}")), 400));
}

TEST_F(HttpLimits, UnfinishedBodiesTakeOnlyTheirTokensShareOfTheMemory) {
  const Server& server = ServeTwoTenants({"--max-request-bytes", "32MiB"});
  const std::string request = Check("a", Padded(1 << 20));
  std::list<HttpConnection> tricklers;
  for (int i = 0; i < 16; ++i)
    tricklers.emplace_back(port).Send(request.substr(0, request.size() - 1));
  ASSERT_TRUE(Reaches(server, "request_bytes", 8 << 20, ""));
  EXPECT_TRUE(Replies(Send(request), 429, "share"));
  EXPECT_LE(server.Metric("request_bytes", ""), 16 << 20);
  EXPECT_TRUE(Replies(Send(Check("b", Padded(1 << 20))), 200));
  // The share is the same on both front ends.
  EXPECT_TRUE(FailsWith(ApiFor(server, "default", "a").Ask(Samples("a", 100'000)),
                        StatusCode::kResourceExhausted, "share"));
  EXPECT_TRUE(IsOk(ApiFor(server, "default", "b").Ask(Samples("a", 100'000))));
}

TEST_F(HttpLimits, AClientThatTricklesIsCutOffAndLogged) {
  const Server& server = ServeTwoTenants({"--client-timeout", "1s"});
  const std::string request = Check("a", Padded(1 << 20));
  HttpConnection idle(port);
  idle.Send(Check("b", Padded(0)));
  ASSERT_TRUE(Replies(idle.Receive(), 200));
  for (const size_t sent : {size_t{10}, request.size() / 2}) {
    const File trickler = ConnectTo(port);
    ASSERT_TRUE(IsOk(trickler.Write(request.substr(0, sent))));
    EXPECT_TRUE(Eventually([&] {
      send(trickler.descriptor(), "x", 1, MSG_NOSIGNAL);
      return !IsSilent(trickler);
    }));
  }
  EXPECT_THAT(server.log(), HasSubstr("--client-timeout"));
  EXPECT_TRUE(Eventually([&] { return server.Metric("request_bytes", "") == 0; }));
  idle.Send(Check("b", Padded(0)));
  EXPECT_TRUE(Replies(idle.Receive(), 200));
}

TEST_F(HttpLimits, ALargeReplyCountsAgainstTheRequestsMemory) {
  db("SELECT artifact_bloom.create_catalog('c' || i) FROM generate_series(1, 100) i");
  const Server& server = ServeTwoTenants({"--max-request-bytes", "1MiB"});
  const std::string status =
      HttpConnection::Format("GET", "/v1/status", "", {"Authorization: Bearer a"});
  ASSERT_TRUE(Replies(Send(status), 200, "c100"));
  // Together these take nearly all of the token's half.
  const std::string request = Check("a", Padded(120 << 10));
  std::list<HttpConnection> tricklers;
  for (int i = 0; i < 2; ++i)
    tricklers.emplace_back(port).Send(request.substr(0, request.size() - 1));
  ASSERT_TRUE(Reaches(server, "request_bytes", 480 << 10, ""));
  EXPECT_TRUE(Replies(Send(status), 429, "share"));
}

TEST_F(HttpLimits, AFloodOfConnectionsWithoutATokenKeepsNobodyOut) {
  ASSERT_GE(RaiseFileLimit(10'000), 10'000);
  const Server& server = ServeTwoTenants();
  HttpConnection regular(port);
  regular.Send(Check("a", Padded(0)));
  ASSERT_TRUE(Replies(regular.Receive(), 200));
  std::vector<File> strangers(8300);
  for (File& stranger : strangers) stranger = ConnectTo(port);
  EXPECT_TRUE(Replies(Send(Check("b", Padded(0))), 200));
  regular.Send(Check("a", Padded(0)));
  EXPECT_TRUE(Replies(regular.Receive(), 200));
  EXPECT_TRUE(Eventually([&] { return server.log().contains("the port is full"); }));
}

}  // namespace

}  // namespace artifact_bloom
