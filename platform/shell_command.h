#pragma once

#include <sys/types.h>

#include <string>

#include "platform/file.h"
#include "src/util/time.h"

namespace artifact_bloom {

// A user's command line, run by bash with `pipefail`, so that a failure anywhere in a pipeline
// counts. A small supervising process kills it, with all that it started, when its deadline passes,
// when this object is destroyed, or when this process dies. That works while this process is frozen
// too.
class ShellCommand {
 public:
  // `input` and `output` are the descriptors for its standard input and output.
  static StatusOr<ShellCommand> Start(const std::string& line, int input, int output,
                                      TimePoint deadline = TimePoint::max());
  ShellCommand(ShellCommand&& other) noexcept
      : supervisor_(std::exchange(other.supervisor_, 0)), deadlines_(std::move(other.deadlines_)) {}
  ~ShellCommand();

  // Any thread may call this, also during Wait.
  void MoveDeadline(TimePoint deadline) const;
  // Call it once. Succeeds if the command exited with 0, and otherwise says how it ended.
  Status Wait();

 private:
  ShellCommand(pid_t supervisor, File deadlines)
      : supervisor_(supervisor), deadlines_(std::move(deadlines)) {}

  pid_t supervisor_;
  // A pipe to the supervisor, which kills the command when it closes.
  File deadlines_;
};

}  // namespace artifact_bloom
