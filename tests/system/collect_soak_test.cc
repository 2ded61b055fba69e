#include "tests/system/soak_fixture.h"

namespace artifact_bloom {
namespace {

using BackupsInAFolder = System;

TEST_F(BackupsInAFolder, AllRestoreWhileCollectorsAreFrozenAndResumed) {
  for (const char* name : {"chunks", "manifests"}) std::filesystem::create_directory(folder / name);
  const auto put = [&](const std::string& path, const std::string& content) {
    std::filesystem::rename(WriteFile(folder / ToHex(NewRandomId()), content), folder / path);
  };
  const auto get = [&](const std::string& path) {
    return std::filesystem::exists(folder / path) ? std::optional(ReadFile(folder / path))
                                                  : std::nullopt;
  };
  const auto remove = [&](const std::string& path) { std::filesystem::remove(folder / path); };
  ExpectEveryBackupToRestore(*this, {put, get, remove, folder / ""});
}

}  // namespace

}  // namespace artifact_bloom
