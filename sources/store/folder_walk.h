#pragma once

#include <sys/stat.h>

#include <filesystem>
#include <functional>
#include <stop_token>

#include "src/util/status.h"

namespace artifact_bloom {

// Anything in a folder, or below it, that is not a folder itself.
struct FoundFile {
  // It starts with the root, as that was given.
  const std::filesystem::path& path;
  // Of what a link leads to. Null for a link to nothing.
  const struct stat* facts;
  bool is_link;
  // Whether one of the folders between the root and the file is a link.
  bool is_behind_link;
};

struct WalkOptions {
  // It is asked about each entry before anything else, since even a stat would mount a snapshot.
  std::function<bool(const std::filesystem::path&)> skips;
  // Without an order, a folder of any size takes bounded memory.
  bool is_unordered = false;
  std::stop_token stop;
};

// Follows symbolic links, and goes in order of name. It passes over what is deleted meanwhile, and
// fails on a folder that cannot be read.
Status WalkFolder(const std::filesystem::path& root, const WalkOptions& options,
                  const std::function<Status(const FoundFile&)>& visit);

}  // namespace artifact_bloom
