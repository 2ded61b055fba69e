#pragma once

#include <random>

#include "tests/system/fixture.h"

namespace artifact_bloom {

// A real restic repository, whose pack files are named for their SHA-256.
class Restic {
 public:
  static constexpr const char* kLayout = "data/{hex:0:2}/{hex}";

  explicit Restic(const std::string& repository, const Strings& environment = {})
      : launch_{.environment = environment +
                               Strings{"RESTIC_REPOSITORY=" + repository, "RESTIC_PASSWORD=test"}} {
    Run({"init"});
  }

  // Of new content, so that the packs of earlier backups become garbage.
  void Backup() {
    std::string content(300'000, '\0');
    std::ranges::generate(content, [this] { return static_cast<char>(random_()); });
    Run({"backup", WriteFile(files_ / "file", content)});
  }

  // Takes the repository through backups, a forget and a prune. After each, a sync must make the
  // catalog equal to what restic itself lists.
  void ExpectFollowedBy(const Server& server, const std::string& catalog) {
    std::vector<size_t> sizes;
    for (const Strings& step : {Strings(), Strings(), Strings{"forget", "--keep-last", "1"},
                                Strings{"prune", "--max-unused", "0"}}) {
      step.empty() ? Backup() : void(Run(step));
      ASSERT_TRUE(Prints(server.Cli({"sync", "--catalog", catalog})));
      const std::string packs = Run({"list", "packs"});
      EXPECT_TRUE(Prints(server.Cli({"diff", "--catalog", catalog, "--from", "-"}, packs)));
      sizes.push_back(std::ranges::count(packs, '\n'));
    }
    EXPECT_GT(sizes[1], sizes[0]);
    EXPECT_LT(sizes[3], sizes[2]);
  }

 private:
  std::string Run(const Strings& arguments) const {
    return MustExecute(Strings{"restic", "--no-cache", "--quiet"} + arguments, launch_);
  }

  const TempDir files_;
  const Launch launch_;
  std::mt19937 random_{1};
};

}  // namespace artifact_bloom
