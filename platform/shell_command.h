#pragma once

#include <sys/types.h>
#include <unistd.h>

#include <string>

#include "platform/file.h"
#include "src/util/time.h"

namespace artifact_bloom {

// A user's command line, run by bash with `pipefail`. A small supervising process kills it, with
// its process group, when its deadline passes, when this object is destroyed, or when this process
// dies. That works while this process is frozen too.
class ShellCommand {
 public:
  struct Options {
    // The descriptors for its standard input, output and error.
    int input = -1;
    int output = -1;
    int errors = STDERR_FILENO;
    TimePoint deadline = TimePoint::max();
    // Whether it fails if any command in it does, also in a list or a substitution, and whether
    // even the processes that have left its group end with it.
    bool is_strict = true;
    // Whether a strict one also fails if it ends without having waited for a process that it began.
    bool must_leave_nothing = false;
  };

  static StatusOr<ShellCommand> Start(const std::string& line, const Options& options);
  ShellCommand(ShellCommand&& other) noexcept
      : supervisor_(std::exchange(other.supervisor_, 0)), deadlines_(std::move(other.deadlines_)) {}
  ~ShellCommand();

  // Any thread may call this, also during Wait.
  void MoveDeadline(TimePoint deadline) const;
  // Call it once. Succeeds if the command exited with 0. It fails with DEADLINE_EXCEEDED if the
  // command had to be killed, and otherwise says how that ended.
  Status Wait();

 private:
  ShellCommand(pid_t supervisor, File deadlines)
      : supervisor_(supervisor), deadlines_(std::move(deadlines)) {}

  pid_t supervisor_;
  // A pipe to the supervisor, which kills the command when it closes.
  File deadlines_;
};

}  // namespace artifact_bloom
