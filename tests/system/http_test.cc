#include "tests/system/http_fixture.h"

namespace artifact_bloom {
namespace {

class Http : public System {
 public:
  static std::string PathOf(const Digest& digest, std::string_view query = "") {
    return Cat("/v1/catalogs/default/digests/", digest.Text(), query);
  }
  static std::string Listing(const char* field, std::span<const Digest> digests) {
    nlohmann::json body = {{field, nlohmann::json::array()}};
    for (const Digest& digest : digests) body[field].push_back(digest.Hex());
    return body.dump();
  }
  HttpReply Get(std::string_view target, const Strings& headers = {}) const {
    return HttpConnection(port).Get(target, headers);
  }
  HttpReply Post(std::string_view route, std::string_view body, const Strings& headers = {}) const {
    return HttpConnection(port).Post(Cat("/v1/catalogs/default/", route), body, headers);
  }

  const int port = FreePort();
  const Digest a = Sample("a");
};

TEST_F(Http, ChecksAndWritesOnOneConnection) {
  const Server& server = Serve(HttpOn(port));
  HttpConnection client(port);
  EXPECT_TRUE(Replies(client.Get(PathOf(a)), 404, R"({"exists":false,"catalog_version":0,)"));
  EXPECT_TRUE(Replies(client.Post("/v1/catalogs/default/update", Listing("add", Pick("01"))), 200,
                      R"({"added":2,"removed":0,"catalog_version":1,)"));
  EXPECT_TRUE(Replies(client.Get("/v1/nothing"), 400));
  EXPECT_TRUE(Replies(client.Get(PathOf(a, "?cached=true")), 200,
                      ToHex(server->Ask(Pick("0")).value().revision.commit_id)));
  client.Send(HttpConnection::Format("HEAD", PathOf(Sample("b"))));
  EXPECT_TRUE(Replies(client.Receive(/*has_body=*/false), 404));
  EXPECT_TRUE(Replies(client.Post("/v1/catalogs/default/check", Listing("digests", Pick("1201"))),
                      200, R"("exists":[true,false,true,true])"));

  ASSERT_TRUE(Prints(server.Cli({"add", "--key", "user", "é"})));
  EXPECT_TRUE(
      Replies(Post("check", R"({"keys": [["user", "\u00e9"], ["user"]]})"), 200, "[true,false]"));
  EXPECT_TRUE(
      Replies(Post("check", Listing("digests", Samples("a", 100'000))), 200, "[true,true,false"));
  EXPECT_EQ(nlohmann::json::parse(Get("/v1/status").body)["catalogs"][0].size(),
            nlohmann::json::parse(server.Cli({"status", "--json"}).out)["catalogs"][0].size());
}

TEST_F(Http, ReadsAreLatestUnlessTheQuerySaysOtherwise) {
  Add("a");
  ServeWithoutPolling(HttpOn(port) + Strings{"--retention", "1h"});
  Remove("a");
  EXPECT_TRUE(Replies(Get(PathOf(a, "?cached=true")), 200));
  EXPECT_TRUE(Replies(Get(PathOf(a)), 404, R"("catalog_version":2)"));
  EXPECT_TRUE(Replies(Get(PathOf(a, "?at=1")), 200, R"("catalog_version":1)"));
  EXPECT_TRUE(Replies(Get(PathOf(a, "?at_least=1")), 404));
  EXPECT_TRUE(Replies(Get(PathOf(a, "?at=3")), 409, "beyond the head"));
  EXPECT_TRUE(Replies(Get(PathOf(a, "?at=1&commit_id=" + std::string(32, '0'))), 409, "commit id"));
  Prune();
  EXPECT_TRUE(Replies(Get(PathOf(a, "?at=1")), 410, "pruned"));
}

TEST_F(Http, NothingButAnAbsentDigestIs404) {
  Serve(HttpOn(port));
  for (const std::string& target :
       {std::string("/"), Cat("/v1/catalogs/nothing/digests/", a.Hex()),
        Cat("/v1/catalogs//digests/", a.Hex()), Cat("/v1/catalogs/%FF%0A/digests/", a.Hex()),
        PathOf(a, "/"), PathOf(a, "0"), PathOf(a, "%00x"), PathOf(a, "?latest"), PathOf(a, "?at="),
        PathOf(a, "?at=-1"), PathOf(a, "?at=0&at=0"), PathOf(a, "?at=0&cached=true"),
        PathOf(a, "?cached=yes"), std::string("/v1/status?catalog=nothing"),
        std::string("/v1/catalogs/default/update")}) {
    const HttpReply reply = Get(target);
    EXPECT_TRUE(Replies(reply, 400, R"({"error":")")) << target;
    EXPECT_TRUE(nlohmann::json::accept(reply.body)) << reply.body;
  }
  const std::string one = Cat("[\"", a.Hex(), "\"]");
  for (const auto& [route, body, cause] : std::vector<std::array<std::string, 3>>{
           {"check", "", "not valid JSON"},
           {"check", "{}", "either digests or keys"},
           {"check", one, "JSON object"},
           {"check", R"({"digests": [], "keys": []})", "either"},
           {"check", R"({"digest": []})", "no field"},
           {"check", R"({"digests": null})", "list of strings"},
           {"check", R"({"digests": [["a"]]})", "list of strings"},
           {"check", R"({"digests": ["abc"]})", "index 0"},
           {"check", R"({"keys": ["a"]})", "lists of strings"},
           {"check", R"({"keys": [[]]})", "index 0"},
           {"check", R"({"keys":)" + std::string(100'000, '['), "lists of strings"},
           {"update", Cat(R"({"add":)", one, R"(,"add":[]})"), "twice"},
           {"update", Cat(R"({"add":)", one, R"(,"remove":)", one, "}"), "both"},
           {"update", Cat(R"({"add":)", one, "} {}"), "not valid JSON"},
           {"update?at=1", Cat(R"({"add":)", one, "}"), "no parameter"}}) {
    EXPECT_TRUE(Replies(Post(route, body), 400, cause)) << body.substr(0, 80);
  }
  EXPECT_EQ(HeadVersion(), 0);
  db.Stop();
  EXPECT_TRUE(Replies(Get(PathOf(a)), 503, "UNAVAILABLE"));
}

TEST_F(Http, AnswersWhatTheStandardAllowsAClient) {
  Add("a");
  Serve(HttpOn(port));
  const std::string origin = "http://" + LoopbackAddress(port);
  EXPECT_TRUE(Replies(Get(origin + PathOf(a, "?latest=true")), 200));
  EXPECT_TRUE(Replies(Get("http://evil.example" + PathOf(a)), 403, "evil.example"));
  EXPECT_TRUE(Replies(Get(PathOf(a, "?latest=true&at=1")), 400, "only one"));
  EXPECT_TRUE(Replies(Get("/v1/catalogs/default/digests/SHA256:" + a.Hex()), 200));
  const HttpReply wrong_method = Get("/v1/catalogs/default/check");
  EXPECT_TRUE(Replies(wrong_method, 400));
  EXPECT_THAT(wrong_method.head, HasSubstr("Allow: POST"));

  // The read has to wait, and meanwhile its client closes its own side.
  Sql holder(db.url());
  holder("BEGIN; LOCK artifact_bloom.catalogs");
  HttpConnection client(port);
  client.Send(HttpConnection::Format("GET", PathOf(a)));
  client.CloseOwnSide();
  std::this_thread::sleep_for(300ms);
  holder("ROLLBACK");
  EXPECT_TRUE(Replies(client.Receive(), 200));
}

TEST_F(Http, LimitsAre413And429) {
  Server& server = Serve(HttpOn(port) + Strings{"--rate-limit", "100", "--tokens-file",
                                                WriteFile(folder / "tokens", "t write *\n")});
  const Strings token = {"Authorization: Bearer t"};
  EXPECT_TRUE(
      Replies(Post("check", Listing("digests", Samples("a", 100'001)), token), 413, "100000"));
  const double before = server.process().Figure("VmHWM");
  EXPECT_TRUE(Replies(Post("check", "", token + Strings{"Content-Length: 9999999999"}), 413));
  EXPECT_TRUE(Replies(Post("check", std::string(17 << 20, ' '), token), 413, "16.0 MiB"));
  EXPECT_TRUE(Replies(Post("check", std::string(15 << 20, ' ')), 401));
  EXPECT_LT(server.process().Figure("VmHWM"), before + 10'000);

  HttpConnection chunked(port);
  chunked.Send(
      "POST /v1/catalogs/default/check HTTP/1.1\r\nHost: 127.0.0.1\r\nAuthorization: Bearer t\r\n"
      "Content-Type: application/json\r\nTransfer-Encoding: chunked\r\n\r\n");
  for (int i = 0; i < 17; ++i) chunked.Send(Cat("100000\r\n", std::string(1 << 20, ' '), "\r\n"));
  chunked.Send("0\r\n\r\n");
  EXPECT_TRUE(Replies(chunked.Receive(), 413));

  EXPECT_TRUE(Replies(Post("check", Listing("digests", Samples("a", 10'000)), token), 200));
  EXPECT_TRUE(Replies(Get(PathOf(a), token), 429, "rate limit"));
  EXPECT_TRUE(Eventually([&] { return server.Metric("request_bytes", "") == 0; }));
}

TEST_F(Http, AWebPageCanNeitherWriteNorRead) {
  Serve(HttpOn(port) + Strings{"--http-host", "Bloom.test"});
  const std::string add = Listing("add", Pick("0"));
  for (const char* type : {"text/plain", "application/x-www-form-urlencoded", "",
                           "text/plain; application/json", "multipart/form-data+json"}) {
    EXPECT_TRUE(Replies(Post("update", add, {Cat("Content-Type: ", type)}), 415)) << type;
  }
  for (const char* header :
       {"Origin: http://page.test", "Origin: null", "Host: page.test", "Host: 127.0.0.1.page.test",
        "Host: localhost.page.test:80", "Host: 0.0.0.0", "Sec-Fetch-Site: cross-site",
        "Sec-Fetch-Site: same-site"}) {
    EXPECT_TRUE(Replies(Post("update", add, {header}), 403)) << header;
    const HttpReply read = Get(PathOf(a), {header});
    EXPECT_TRUE(Replies(read, 403)) << header;
    EXPECT_THAT(read.head, Not(HasSubstr("Access-Control")));
  }
  EXPECT_EQ(HeadVersion(), 0);
  for (const char* header :
       {"Host: LOCALHOST:1", "Host: [::1]:1", "Host: bloom.test", "Sec-Fetch-Site: none",
        "Content-Type: Application/JSON; charset=utf-8"}) {
    EXPECT_TRUE(Replies(Post("update", add, {header}), 200)) << header;
  }
}

TEST_F(Http, TakesTheSameTokens) {
  Serve(HttpOn(port) +
        Strings{"--tokens-file", WriteFile(folder / "tokens", "r read default\no write other\n")});
  EXPECT_TRUE(Replies(Get(PathOf(a)), 401));
  EXPECT_TRUE(Replies(Get("/v1/status", {"Authorization: Bearer wrong"}), 401));
  EXPECT_TRUE(Replies(Get(PathOf(a), {"Authorization: Bearer o"}), 403));
  EXPECT_TRUE(Replies(Get("/v1/status", {"Authorization: Bearer o"}), 200, R"("catalogs":[])"));
  EXPECT_TRUE(Replies(Get(PathOf(a), {"Authorization: Bearer r"}), 404));
  EXPECT_TRUE(Replies(Post("update", "{}", {"Authorization: Bearer r"}), 403));
}

TEST_F(Http, TakesTheSameCertificatesAndReloadsThem) {
  for (const char* authority : {"ca", "other-ca"}) Issue(authority);
  Issue("server", "ca");
  Issue("client", "ca");
  Issue("stranger", "other-ca");
  Serve(HttpOn(port) + Identity("server") + Strings{"--tls-client-ca", folder / "ca.pem"});
  const auto status = [&](const std::string& authority, const std::string& name) {
    const Strings identity = {"--cert", folder / (name + ".pem"), "--key",
                              folder / (name + ".key")};
    return Execute(Strings{"curl", "--silent", "--output", "/dev/null", "--write-out",
                           "%{http_code}", "--cacert", folder / (authority + ".pem"),
                           Cat("https://", LoopbackAddress(port), PathOf(a))} +
                   (name.empty() ? Strings() : identity))
        .out;
  };
  EXPECT_EQ(status("ca", "client"), "404");
  EXPECT_EQ(status("ca", "stranger"), "000");
  EXPECT_EQ(status("ca", ""), "000");
  EXPECT_EQ(status("other-ca", "client"), "000");
  Issue("server", "other-ca");
  EXPECT_TRUE(Eventually([&] { return status("other-ca", "client") == "404"; }));
}

TEST_F(Http, IdleSlowAndWaitingConnectionsHoldNoThread) {
  Server& server = Serve(HttpOn(port) + Strings{"--threads", "2"});
  ASSERT_TRUE(Replies(Post("update", Listing("add", Pick("1"))), 200));
  const double threads = server.process().Figure("Threads");
  Sql holder(db.url());
  holder("BEGIN; SELECT artifact_bloom.add('default', '{}')");
  std::list<HttpConnection> slow;
  std::list<HttpConnection> waiting;
  for (int i = 0; i < 200; ++i) {
    const std::string request = HttpConnection::Format("POST", "/v1/catalogs/default/update",
                                                       Listing("add", Samples("w", 1, i)));
    for (const size_t sent : {size_t{0}, size_t{30}, request.size() - 5})
      slow.emplace_back(port).Send(request.substr(0, sent));
    waiting.emplace_back(port).Send(request);
  }
  ASSERT_TRUE(Reaches(server, "write_waiting", 200));
  EXPECT_TRUE(Replies(Get(PathOf(a)), 404));
  EXPECT_LT(server.process().Figure("Threads"), threads + 12);

  // A write whose client has left must not commit later.
  waiting.erase(std::next(waiting.begin(), 150), waiting.end());
  ASSERT_TRUE(Reaches(server, "write_failure_count_total", 50));
  holder("ROLLBACK");
  for (HttpConnection& client : waiting) EXPECT_TRUE(Replies(client.Receive(), 200));
  EXPECT_EQ(server->CountPresent(Samples("w", 200), Latest()), 150);
}

TEST_F(Http, ADrainLetsARequestFinishAndEndsOneThatCannot) {
  for (const bool is_released : {true, false}) {
    Server& server = Serve(HttpOn(port) + Strings{"--drain-timeout", is_released ? "1m" : "200ms"});
    Sql holder(db.url());
    holder("BEGIN; SELECT artifact_bloom.add('default', '{}')");
    HttpConnection client(port);
    client.Send(HttpConnection::Format("POST", "/v1/catalogs/default/update",
                                       Listing("add", Pick(is_released ? "0" : "1"))));
    ASSERT_TRUE(Reaches(server, "write_waiting", 1));
    kill(server.process().pid(), SIGTERM);
    ASSERT_TRUE(Eventually([&] { return !IsListening(port); }));
    if (is_released) holder("ROLLBACK");
    EXPECT_EQ(client.Receive().status == 200, is_released);
    EXPECT_EQ(server.process().Wait().exit_code, 0);
  }
  EXPECT_EQ(HeadVersion(), 1);
}

TEST_F(Http, ServesAUnixSocket) {
  Serve({"--http-listen", "unix:" + folder / "http.sock"});
  EXPECT_TRUE(Prints(Execute({"curl", "--silent", "--unix-socket", folder / "http.sock",
                              "http://any-name" + PathOf(a)}),
                     R"("exists":false)"));
}

TEST_F(Http, DoesWhatItsOpenApiDescriptionSays) {
  WriteFile(folder / ("store/blobs/sha256/" + a.Hex()), "blob");
  const Server& server = Serve(HttpOn(port) + Strings{"--sync", folder / "store"});
  ASSERT_TRUE(Reaches(server, "sync_count_total", 1));
  db("SELECT artifact_bloom.create_catalog('own')");
  EXPECT_TRUE(Prints(Execute({"/usr/bin/python3", SOURCE_DIR "/tests/system/check_openapi.py",
                              SOURCE_DIR "/proto/openapi.yaml", Cat(port)})));
}

}  // namespace

}  // namespace artifact_bloom
