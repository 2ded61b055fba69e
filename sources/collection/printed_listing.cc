#include "sources/collection/printed_listing.h"

#include <fcntl.h>
#include <unistd.h>

#include <iostream>

#include "platform/decoding.h"
#include "platform/shell_command.h"
#include "sources/listing/completeness.h"

namespace artifact_bloom {
namespace {

// Calls `take` with each line, without the white space around it. A long one is cut short.
Status ForEachLine(const File& file, const std::function<Status(std::string_view)>& take) {
  constexpr size_t kLongestLine = 1024;
  std::string buffer(64 << 10, '\0');
  std::string line;
  while (true) {
    AB_ASSIGN_OR_RETURN(const size_t size, file.Read(buffer));
    if (size == 0) return line.empty() ? OkStatus() : take(Trim(line));
    for (std::string_view rest(buffer.data(), size); !rest.empty();) {
      const size_t end = std::min(rest.find('\n'), rest.size());
      line += rest.substr(0, std::min(end, kLongestLine - line.size()));
      // What was cut off must not let the rest pass for a whole digest.
      if (line.size() == kLongestLine) line.back() = '~';
      if (end == rest.size()) break;
      AB_RETURN_IF_ERROR(take(Trim(line)));
      line.clear();
      rest.remove_prefix(end + 1);
    }
  }
}

// Shows what a command wrote to its standard error. Programs such as `find -exec` report a file
// that they could not read there, and still exit with 0.
Status ShowErrors(const File& errors) {
  lseek(errors.descriptor(), 0, SEEK_SET);
  Status first;
  AB_RETURN_IF_ERROR(ForEachLine(errors, [&](std::string_view line) {
    std::cerr << Printable(line) << '\n';
    first.Update(CheckToolWentOn(line));
    return OkStatus();
  }));
  return first;
}

}  // namespace

Status ReadPrintedListing(std::string_view option, const std::string& command, Algorithm algorithm,
                          const std::stop_token& stop,
                          const std::function<Status(const StatusOr<Digest>&)>& take) {
  AB_ASSIGN_OR_RETURN(const File no_input, File::Open("/dev/null", O_RDONLY));
  AB_ASSIGN_OR_RETURN(const File errors, File::Temporary());
  AB_ASSIGN_OR_RETURN(Pipe output, Pipe::Make());
  // Otherwise `cat manifests/*` would leave out a manifest whose name starts with a dot.
  AB_ASSIGN_OR_RETURN(ShellCommand shell,
                      ShellCommand::Start("shopt -s dotglob; " + command,
                                          {no_input.descriptor(), output.writing.descriptor(),
                                           errors.descriptor()}));
  output.writing = File();
  const std::stop_callback kill_on_stop(stop, [&] { shell.MoveDeadline(kLongAgo); });

  uint64_t number = 0;
  Status read = ForEachLine(output.reading, [&](std::string_view line) {
    if (++number == 1 && line.starts_with(kByteOrderMark))
      line.remove_prefix(kByteOrderMark.size());
    if (line.empty()) return OkStatus();
    const StatusOr<Digest> digest = algorithm.Parse(line);
    if (digest.ok()) return take(digest);
    return take(InvalidArgument("the output of ", option, ", line ", number, ": ", Quoted(line),
                                " is no digest of ", algorithm.name(),
                                "; print one digest on each line, and nothing else"));
  });
  if (!read.ok()) shell.MoveDeadline(kLongAgo);
  const Status ending = shell.Wait();
  const Status reported = ShowErrors(errors);
  // The command's own failure is the cause of whatever is wrong with its output.
  if (!read.ok() && !absl::IsFailedPrecondition(ending)) return read;
  return WithContext(ending.ok() ? reported : ending, option, " failed");
}

}  // namespace artifact_bloom
