#include <absl/strings/str_split.h>

#include "tests/system/fixture.h"

namespace artifact_bloom {
namespace {

// The parameter says whether the server runs as an ordinary user even if the test is root.
class DataDir : public testing::TestWithParam<bool> {
 public:
  DataDir() {
    if (!GetParam()) return;
    MakeUnprivileged(folder.path());
    // That user may be unable to enter the checkout.
    std::filesystem::copy_file(kProgram, program = folder / "artifact-bloom");
  }

  std::unique_ptr<Process> Serve() const {
    auto server = std::make_unique<Process>(Strings{program, "serve", "--data-dir", data,
                                                    "--listen", address, "--metrics-listen", "off"},
                                            launch);
    EXPECT_TRUE(
        Eventually([&] { return server->err().contains("listens on") || !server->IsRunning(); }));
    EXPECT_TRUE(server->IsRunning()) << server->err();
    return server;
  }
  Outcome Client(const std::string& command, const std::string& catalog = "default") const {
    return Program({command, Sample("a").Hex(), "--server", address, "--catalog", catalog});
  }

  const TempDir folder;
  std::string program = kProgram;
  // Longer than a socket's path may be.
  const std::string data = folder / ("it's a " + std::string(120, 'x'));
  const std::string address = LoopbackAddress(FreePort());
  const Launch launch{.unprivileged = GetParam()};
};

TEST_P(DataDir, KeepsItsDataThroughRestartsAndKills) {
  auto server = Serve();
  ASSERT_TRUE(Prints(Client("add"), "added 1"));
  EXPECT_EQ(server->Stop(SIGTERM).exit_code, 0);
  EXPECT_FALSE(std::filesystem::exists(data + "/postgres/data/postmaster.pid"));

  server = Serve();
  EXPECT_TRUE(Prints(Client("check"), "present"));
  server->Stop(SIGKILL);
  server = Serve();
  EXPECT_TRUE(Prints(Client("check"), "present"));

  const std::vector<pid_t> children = server->Children();
  ASSERT_EQ(children.size(), 1);
  kill(children[0], SIGKILL);
  EXPECT_TRUE(Eventually(
      [&] { return server->err().contains("restarting") && Client("check").exit_code == 0; }));
  EXPECT_EQ(server->Stop(SIGTERM).exit_code, 0);
}

TEST_P(DataDir, IsPrivateAndRefusedToASecondServer) {
  const auto server = Serve();
  EXPECT_EQ(std::filesystem::status(data + "/postgres").permissions(),
            std::filesystem::perms::owner_all);
  // The sixth line of this file is the TCP address that PostgreSQL listens on.
  const Strings facts = absl::StrSplit(ReadFile(data + "/postgres/data/postmaster.pid"), '\n');
  EXPECT_EQ(facts.at(5), "");
  EXPECT_TRUE(Refuses(
      Execute({program, "serve", "--data-dir", data, "--listen", LoopbackAddress(FreePort())},
              launch),
      "in use"));
  EXPECT_TRUE(
      Prints(Execute({program, "init", "--data-dir", data, "--catalog", "second"}, launch)));
  EXPECT_TRUE(Prints(Client("add", "second"), "added 1"));
  EXPECT_EQ(server->Stop(SIGTERM).exit_code, 0);
}

INSTANTIATE_TEST_SUITE_P(, DataDir, testing::Bool(), [](const auto& test) {
  return test.param ? "AsOrdinaryUser" : "AsCaller";
});

}  // namespace

}  // namespace artifact_bloom
