#include <absl/strings/str_replace.h>

#include "tests/system/http_fixture.h"

namespace artifact_bloom {
namespace {

// The packages as a user has them. `scripts/test-clients` installs them, and sets the variable.
class Clients : public System {
 public:
  static std::filesystem::path UsersFolder() {
    const char* path = secure_getenv("ARTIFACT_BLOOM_CLIENTS");
    if (path == nullptr) throw std::runtime_error("run this through scripts/test-clients");
    return path;
  }

  // Runs a package's own tests.
  void ExpectToPass(const Strings& command) {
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
    // It hangs up in the end, since Node does not exit during a TLS handshake.
    const TcpServer silent(
        [](const File& /*client*/, const std::stop_token& stop) { SleepFor(3s, stop); });
    // Node refuses to name an address in a TLS handshake.
    const auto at = [](int port) { return Cat("=localhost:", port); };
    EXPECT_TRUE(Prints(Execute(
        command, {.environment = {"SERVER" + at(server.port()), "LIMITED" + at(limited.port()),
                                  "SILENT" + at(silent.port()), "CLOSED" + at(FreePort()),
                                  "PEMS=" + folder.path().string()}})));
    // Each makes a thousand single checks of this catalog at once.
    EXPECT_EQ(server.Metric("request_batch_size_count", "merged"), 1);
    EXPECT_EQ(server.Metric("request_batch_size_sum", "merged"), 1000);
  }

  const std::filesystem::path user = UsersFolder();
  const std::string python = user / "venv/bin/python";
};

TEST_F(Clients, ThePythonPackagePassesItsTests) {
  ExpectToPass({python, SOURCE_DIR "/clients/python/tests/test_clients.py"});
}

TEST_F(Clients, TheNodePackagePassesItsTests) { ExpectToPass({"node", user / "client.test.mjs"}); }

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
                                         {"node", first_block("js", "first.mjs")}};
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
