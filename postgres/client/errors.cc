#include "postgres/client/errors.h"

#include "absl/strings/ascii.h"
#include "absl/strings/str_replace.h"

namespace artifact_bloom {
namespace {

std::string OneLine(std::string_view message) {
  std::string line = absl::StrReplaceAll(ToValidUtf8(message), {{"\n", " "}, {"\t", " "}});
  absl::RemoveExtraAsciiWhitespace(&line);
  return line;
}

}  // namespace

Status FromSqlState(std::string_view sqlstate, std::string_view message) {
  const std::string line = OneLine(message);
  if (sqlstate == "AB001") return NotFound(line);
  if (sqlstate == "AB002") return Aborted(line);
  if (sqlstate == "AB003") return OutOfRange(line);
  if (sqlstate == "AB004" || sqlstate == "AB007") return FailedPrecondition(line);
  if (sqlstate == "AB005") return ResourceExhausted(line);
  if (sqlstate == "AB006") return Unavailable(line);
  if (sqlstate.starts_with("22")) return InvalidArgument(line);
  if (sqlstate == "42501" || sqlstate == "25006") {
    return FailedPrecondition("PostgreSQL refused: ", line,
                              "; use a role that 'artifact-bloom init' gave the access to");
  }
  if (sqlstate == "3F000" || (sqlstate.starts_with("42") && line.contains("artifact_bloom.") &&
                              line.ends_with("does not exist"))) {
    return Unavailable("the database has no artifact_bloom schema (", line,
                       "); create it with 'artifact-bloom init --database URL'");
  }
  return Unavailable("PostgreSQL: ", line);
}

Status CannotConnect(std::string_view message) {
  // libpq's second line for each host is a question, which the advice here replaces.
  const std::string line = absl::StrReplaceAll(
      OneLine(message),
      {{" Is the server running on that host and accepting TCP/IP connections?", ""},
       {" Is the server running locally and accepting connections on that socket?", ""}});
  return Unavailable("cannot connect to PostgreSQL: ", line,
                     "; check the database's address, and that it is running");
}

}  // namespace artifact_bloom
