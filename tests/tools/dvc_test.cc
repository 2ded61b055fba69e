#include "tests/system/fixture.h"

namespace artifact_bloom {
namespace {

using Dvc = System;

TEST_F(Dvc, ItsCacheIsFollowedThroughAddsAndItsOwnCollection) {
  const auto shell = [&](const std::string& script) {
    return MustExecute({"bash", "-ec", "mkdir -p $0; cd $0; " + script, folder / "project"},
                       {.environment = {"HOME=" + folder / "home", "DVC_NO_ANALYTICS=1",
                                        "DVC_TEST=1", "DVC_SITE_CACHE_DIR=" + folder / "site"}});
  };
  shell(
      "dvc init -q --no-scm; mkdir data; echo one >data/a; echo two >data/b; touch data/empty; dvc "
      "add -q data");
  ASSERT_TRUE(Prints(Admin({"init", "--catalog", "dvc", "--algorithm", "md5"})));
  const Server& server =
      Serve({"--sync", "dvc=" + folder / "project/.dvc/cache/files/md5", "--layout",
             "{hex:0:2}/{hex:2:}", "--layout", "{hex:0:2}/{hex:2:}.dir"});
  // What the cache must have: each file, and the listing of their folder.
  const auto expect_in_step = [&] {
    ASSERT_TRUE(Prints(server.Cli({"sync", "--catalog", "dvc"})));
    const std::string listing(Trim(shell("grep -oE '[0-9a-f]{32}' data.dvc")));
    EXPECT_TRUE(Prints(server.Cli(
        {"diff", "--catalog", "dvc", listing, "--from", folder / "project/data", "--hash"})));
  };
  expect_in_step();
  shell("rm data/a; echo three >data/c; dvc add -q data; dvc gc -q --workspace --force");
  expect_in_step();
  EXPECT_TRUE(
      Prints(server.Cli({"check", "--catalog", "dvc", "--from", "-"}, shell("echo one | md5sum")),
             "absent", 1));
}

}  // namespace
}  // namespace artifact_bloom
