#include "cli/uploader/user_command.h"

#include <fcntl.h>

#include <array>

#include "platform/shell_command.h"

namespace artifact_bloom {

Status RunToItsEnd(const std::string& command, std::string_view input) {
  // Unlike a file, a pipe shows how much was read also by a command that opens /dev/stdin.
  AB_ASSIGN_OR_RETURN(Pipe pipe, Pipe::Make());
  if (fcntl(pipe.writing.descriptor(), F_SETPIPE_SZ, kMostCommandInput) < 0)
    return SystemError("cannot make its pipe");
  AB_RETURN_IF_ERROR(pipe.writing.Write(input));
  pipe.writing = File();
  AB_ASSIGN_OR_RETURN(ShellCommand shell,
                      ShellCommand::Start(command, {.input = pipe.reading.descriptor(),
                                                    .output = STDERR_FILENO,
                                                    .must_leave_nothing = true}));
  AB_RETURN_IF_ERROR(shell.Wait());
  std::array<char, 1> next{};
  AB_ASSIGN_OR_RETURN(const size_t unread, pipe.reading.Read(next));
  if (unread == 0) return OkStatus();
  return FailedPrecondition("it did not read all of its standard input, which has the digests");
}

}  // namespace artifact_bloom
