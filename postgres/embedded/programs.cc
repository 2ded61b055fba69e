#include "postgres/embedded/programs.h"

#include <unistd.h>

#include <cstdlib>
#include <vector>

#include "absl/strings/str_split.h"

namespace artifact_bloom {

StatusOr<std::filesystem::path> FindPostgresPrograms(const std::string& major) {
  constexpr int kOldestMajor = 14;
  constexpr int kNewestMajorSought = 40;
  std::vector<std::string> folders;
  for (int version = kNewestMajorSought; version >= kOldestMajor; --version) {
    if (!major.empty() && major != Cat(version)) continue;
    folders.push_back(Cat("/usr/lib/postgresql/", version, "/bin"));
    folders.push_back(Cat("/usr/pgsql-", version, "/bin"));
  }
  if (const char* path = secure_getenv("PATH")) {
    for (const auto folder : absl::StrSplit(path, ':')) folders.emplace_back(folder);
  }
  for (const std::string& folder : folders) {
    if (folder.starts_with('/') && access((folder + "/initdb").c_str(), X_OK) == 0 &&
        access((folder + "/postgres").c_str(), X_OK) == 0) {
      return folder;
    }
  }
  return FailedPrecondition(
      "--data-dir needs PostgreSQL's server programs; install the package postgresql",
      major.empty() ? "" : "-" + major, ", or use --database");
}

}  // namespace artifact_bloom
