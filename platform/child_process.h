#pragma once

#include <sys/types.h>

#include <optional>
#include <string>
#include <vector>

#include "src/util/status.h"

namespace artifact_bloom {

// How to start one of PostgreSQL's programs.
struct ChildSpec {
  // The first is the program's path.
  std::vector<std::string> arguments;
  // The user and group to become. Requires root.
  std::optional<std::pair<uid_t, gid_t>> account;
  // The descriptor for its standard output and standard error, and that of a folder which it keeps
  // open.
  int output = -1;
  int folder = -1;
};

// Starts a program in a session of its own, with a bare environment. It gets SIGINT when the
// calling thread ends, even by kill -9.
StatusOr<pid_t> Spawn(const ChildSpec& spec);

// Waits for it to end, and returns whether it exited with 0.
bool AwaitSuccess(pid_t child);
bool HasEnded(pid_t child);

}  // namespace artifact_bloom
