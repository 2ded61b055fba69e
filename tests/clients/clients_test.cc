#include <absl/strings/str_replace.h>

#include "tests/clients/fixture.h"

namespace artifact_bloom {
namespace {

// A way to a server that a package's tests can disturb, by a request to `control`:
//   /hold-writes              makes writes wait just before their commit
//   /lose-replies             waits for such a write, and lets it commit without a reply
//   /cut                      breaks the connections, and lets replies through again
//   /cut-after-800000-bytes   breaks them once so much more has come from the server
class FlakyWay {
 public:
  FlakyWay(const System& test, const Server& server)
      : test_(test), lock_holder_(test.db.url()), proxy_(server.port()) {}

  int port() const { return proxy_.port(); }
  int control_port() const { return control_.port(); }

 private:
  HttpResponse Obey(const std::string& request) {
    if (request.starts_with("GET /hold-writes ")) {
      lock_holder_("BEGIN; LOCK artifact_bloom.write_outcomes IN SHARE MODE");
    } else if (request.starts_with("GET /lose-replies ")) {
      EXPECT_TRUE(test_.SessionAppears("wait_event = 'relation'"));
      proxy_.LoseReplies();
      lock_holder_("COMMIT");
    } else if (request.starts_with("GET /cut ")) {
      proxy_.CutAll();
    } else {
      proxy_.CutAllAfter(800'000);
    }
    return {200};
  }

  const System& test_;
  Sql lock_holder_;
  Proxy proxy_;
  TcpServer control_{HttpHandler([this](const std::string& request) { return Obey(request); })};
};

class Clients : public WithPackages {
 public:
  // Runs a package's own tests.
  void ExpectToPass(const Strings& command, double most_merged_reads = 1) {
    Issue("ca");
    Issue("server", "ca");
    Issue("client", "ca");
    db("SELECT artifact_bloom.create_catalog('other'), artifact_bloom.create_catalog('merged'), "
       "artifact_bloom.add('other', " +
       SqlSamples("other", 1) + ")");
    const Strings secured =
        Identity("server") +
        Strings{"--tls-client-ca", folder / "ca.pem", "--tokens-file",
                WriteFile(folder / "tokens", "writer write *\nreader read *\n")};
    const Server& server = Serve(secured);
    const Server& limited = Serve(secured + Strings{"--rate-limit", "1000"});
    const Server& plain = Serve();
    const FlakyWay flaky(*this, server);
    // It hangs up in the end, since Node does not exit during a TLS handshake.
    const TcpServer silent(
        [](const File& /*client*/, const std::stop_token& stop) { SleepFor(3s, stop); });
    // Node refuses to name an address in a TLS handshake.
    const auto at = [](int port) { return Cat("=localhost:", port); };
    EXPECT_TRUE(Prints(Execute(
        command, {.environment = {"SERVER" + at(server.port()), "LIMITED" + at(limited.port()),
                                  "SILENT" + at(silent.port()), "CLOSED" + at(FreePort()),
                                  "PEMS=" + folder.path().string(), "FLAKY" + at(flaky.port()),
                                  "CONTROL=" + LoopbackAddress(flaky.control_port()),
                                  "PLAIN=" + plain.address(), Cat("PROGRAM=", kProgram)}})));
    // Each makes a thousand single checks of this catalog at once.
    EXPECT_LE(server.Metric("request_batch_size_count", "merged"), most_merged_reads);
    EXPECT_EQ(server.Metric("request_batch_size_sum", "merged"), 1000);
  }
};

TEST_F(Clients, ThePythonPackagePassesItsTests) {
  ExpectToPass({python, "-B", "-m", "unittest", "discover", SOURCE_DIR "/clients/python/tests"});
}

TEST_F(Clients, ThePythonPackageSurvivesAForkWithARecentGrpc) {
  const Server& server = Serve();
  EXPECT_TRUE(Prints(
      Execute({user / "recent/bin/python", "-B", "-m", "unittest", "discover", "--pattern",
               "test_fork.py", "--start-directory", Cat(SOURCE_DIR, "/clients/python/tests")},
              {.environment = {"PLAIN=" + server.address(),
                               Cat("PYTHONPATH=", SOURCE_DIR, "/clients/python/src")}})));
}

TEST_F(Clients, TheNodePackagePassesItsTests) {
  ExpectToPass({"node", "--test", "--test-concurrency=1", user / "client.test.mjs",
                user / "collection.test.mjs", user / "connection.test.mjs"});
}

// Goroutines run in parallel, so its first reads begin before all checks have been made.
TEST_F(Clients, TheGoModulePassesItsTests) {
  ExpectToPass({user / "go_tests", "-test.timeout=5m"}, /*most_merged_reads=*/500);
}

TEST_F(Clients, TheFirstCheckOfTheManualWorksInEachLanguage) {
  const int port = FreePort();
  const Server& server = Serve(HttpOn(port));
  const std::string manual = absl::StrReplaceAll(
      ReadFile(SOURCE_DIR "/docs/api.md"),
      {{"127.0.0.1:8080", LoopbackAddress(port)}, {"127.0.0.1:50051", server.address()}});
  const auto first_block = [&](const std::string& language, const std::string& file) {
    const size_t start = manual.find("```" + language + "\n") + language.size() + 4;
    return WriteFile(user / file, manual.substr(start, manual.find("```", start) - start));
  };
  const std::vector<Strings> commands = {{"sh", first_block("sh", "first.sh")},
                                         {python, first_block("python", "first.py")},
                                         {"node", first_block("js", "first.mjs")},
                                         {user / "first_in_go", server.address()}};
  const Digest hello = Sha256::Of("hello");
  for (const char* answer : {"false", "true"}) {
    for (const Strings& command : commands)
      EXPECT_THAT(ToLower(MustExecute(command)), HasSubstr(answer)) << command[0];
    ASSERT_TRUE(IsOk(server->Update({&hello, 1})));
  }
}

TEST_F(Clients, TheExamplePrintsWhatNeedsUploading) {
  const Server& server = Serve();
  const Digest uploaded = Sha256::Of("uploaded");
  ASSERT_TRUE(IsOk(server->Update({&uploaded, 1})));
  const std::string fresh = WriteFile(folder / "fresh", "fresh");
  EXPECT_EQ(MustExecute({python, SOURCE_DIR "/clients/examples/python/missing.py", server.address(),
                         WriteFile(folder / "old", "uploaded"), fresh}),
            fresh + "\n");
}

}  // namespace

}  // namespace artifact_bloom
