#include <fcntl.h>
#include <sys/stat.h>

#include "tests/system/fixture.h"

namespace artifact_bloom {
namespace {

using Check = System;

TEST_F(Check, PrintsEachAnswerAndExitsByThem) {
  const Server& server = ServeWithoutPolling();
  const Digest here = Sample("here");
  const Digest gone = Sample("gone");
  Add("here");
  EXPECT_TRUE(Prints(server.Cli({"check", "--cached", here.Hex()}), "absent", 1));
  EXPECT_TRUE(Prints(server.Cli({"check", here.Hex()}), "present"));
  const Outcome both = server.Cli({"check", gone.Hex(), here.Text()});
  EXPECT_EQ(both.out, gone.Text() + "\tabsent\n" + here.Text() + "\tpresent\n");
  EXPECT_EQ(both.exit_code, 1);
  EXPECT_TRUE(Prints(server.Cli({"check", "--at", "0", here.Hex()}), "absent", 1));

  const auto json = nlohmann::json::parse(server.Cli({"check", "--json", here.Hex()}).out);
  EXPECT_EQ(json["results"][0]["exists"], true);
  EXPECT_TRUE(Prints(
      server.Cli({"check", here.Hex(), "--at-least", "1", "--commit-id", json["commit_id"]})));
  EXPECT_TRUE(
      Refuses(server.Cli({"check", here.Hex(), "--at", "0", "--commit-id", json["commit_id"]}),
              "commit id"));
  EXPECT_TRUE(Refuses(server.Cli({"check", "abc"}), "64"));
  EXPECT_TRUE(Refuses(server.Cli({"check", here.Hex(), "--catalog", "other"}), "NOT_FOUND"));
  EXPECT_TRUE(Refuses(Program({"check", here.Hex(), "--server", LoopbackAddress(FreePort())}),
                      "artifact-bloom serve"));
}

TEST_F(Check, NoInputIsAnErrorUnlessItIsAllowed) {
  const Server& server = Serve();
  for (const Strings& options : {Strings{}, {"--missing"}, {"--json"}}) {
    const Strings command = Strings{"check", "--from", "-"} + options;
    EXPECT_TRUE(Refuses(server.Cli(command, "\n"), "--allow-empty"));
    EXPECT_TRUE(Prints(server.Cli(command + Strings{"--allow-empty"}, "")));
  }
}

TEST_F(Check, OutlivesAFirstConnectionThatFails) {
  const Server& server = Serve();
  Proxy proxy(server.port());
  proxy.DropNext();
  EXPECT_TRUE(
      Prints(Program({"check", Sample("a").Hex(), "--server", LoopbackAddress(proxy.port())}),
             "absent", 1));
}

TEST_F(Check, MissingPrintsTheOriginalLines) {
  Add("here");
  const std::string wanted = Sample("new").Hex() + " *a file.tar\n";
  const Outcome outcome = Serve().Cli({"check", "--from", "-", "--missing"},
                                      Sample("here").Hex() + "  old.tar\n" + wanted);
  EXPECT_EQ(outcome.out, wanted);
  EXPECT_EQ(outcome.exit_code, 0);
}

TEST_F(Check, AnswersTwoMillionLinesAtOneVersionInFlatMemory) {
  Add("a", 1000);
  const Server& server = Serve();
  ASSERT_EQ(mkfifo((folder / "pipe").c_str(), 0600), 0);
  Process client(
      {kProgram, "check", "--from", folder / "pipe", "--missing", "--server", server.address()},
      {.environment = {"ASAN_OPTIONS=quarantine_size_mb=0"}});
  File pipe = File::Open(folder / "pipe", O_WRONLY).value();
  const std::string present = HexLines(Samples("a", 1000));
  const std::string lines = present + HexLines(Samples("b", 99'000));
  double early_kib = 0;
  for (int i = 0; i < 20; ++i) {
    ASSERT_TRUE(IsOk(pipe.Write(lines)));
    if (i == 2) early_kib = client.Figure("VmHWM");
    if (i == 10) {
      ASSERT_TRUE(IsOk(server->Update(Samples("b", 10), Samples("a", 1000))));
    }
  }
  EXPECT_LT(client.Figure("VmHWM"), early_kib + 8192);
  pipe = {};
  const Outcome outcome = client.Wait();
  EXPECT_EQ(outcome.out.size(), 20 * (lines.size() - present.size())) << outcome.err;
}

TEST_F(Check, StatusShowsAPersonTheRatesAndTheSaving) {
  Add("a", 1234);
  const Server& server = Serve({"--target-fpp", "1e-9"});
  EXPECT_EQ(server->CountPresent(Samples("a", 100, 1209)), 25);
  const Outcome status = server.Cli({"status"});
  for (const char* text : {"version         1", "1,234", "KiB", "target 1e-07%, modelled ",
                           "observed 0%", "75% of 100"}) {
    EXPECT_TRUE(Prints(status, text));
  }
  EXPECT_EQ(
      nlohmann::json::parse(server.Cli({"status", "--json"}).out)["catalogs"][0]["digest_count"],
      1234);
}

}  // namespace

}  // namespace artifact_bloom
