#include "postgres/client/errors.h"

#include "absl/strings/ascii.h"
#include "absl/strings/str_replace.h"
#include "src/catalog/revision.h"

namespace artifact_bloom {
namespace {

std::string OneLine(std::string_view message) {
  std::string line = absl::StrReplaceAll(ToValidUtf8(message), {{"\n", " "}, {"\t", " "}});
  absl::RemoveExtraAsciiWhitespace(&line);
  return line;
}

// Whether an error names something of our schema that is not there.
bool IsMissingSchema(std::string_view sqlstate, std::string_view message) {
  // An undefined table, function or type.
  const bool is_undefined = sqlstate == "42P01" || sqlstate == "42883" || sqlstate == "42704";
  return (is_undefined || sqlstate == "3F000") && message.contains("artifact_bloom");
}

// Whether trying again may help: a lost connection, a rolled-back transaction, a lack of resources,
// a shutdown, a session that idled too long, or an object that was dropped while it was in use.
bool MayPass(std::string_view sqlstate, std::string_view message) {
  for (const std::string_view prefix : {"08", "40", "53", "57", "25P03", "25P04", "55006"}) {
    if (sqlstate.starts_with(prefix)) return true;
  }
  return sqlstate.empty() ||
         (sqlstate == "XX000" && (message.starts_with("cache lookup failed") ||
                                  message.starts_with("could not open relation")));
}

}  // namespace

Status FromSqlState(std::string_view sqlstate, std::string_view message) {
  const std::string line = OneLine(message);
  if (sqlstate == "AB001") return NotFound(line);
  if (sqlstate == "AB002") return Because(Cause::kLostHistory, Aborted(line));
  if (sqlstate == "AB003") return OutOfRange(line);
  if (sqlstate == "AB004") {
    // Schema 1's own check advises `init`, which would create a catalog too.
    return FailedPrecondition(absl::StrReplaceAll(
        line,
        {{"upgrade it with 'artifact-bloom init'", "upgrade it with 'artifact-bloom migrate'"}}));
  }
  if (sqlstate == "AB005") return Because(Cause::kTooManyChanges, ResourceExhausted(line));
  if (sqlstate == "AB006") return Unavailable(line);
  if (sqlstate == "AB007") return Because(Cause::kExpressionsUnfit, FailedPrecondition(line));
  if (sqlstate == "AB008") return Because(Cause::kRemade, Unavailable(line));
  if (sqlstate == "AB009") return LeaseLost(line);
  if (sqlstate == "AB010") return Because(Cause::kBlobsMissing, FailedPrecondition(line));
  if (sqlstate.starts_with("22")) return InvalidArgument(line);
  if (sqlstate == "42501" || sqlstate == "25006") {
    return FailedPrecondition("PostgreSQL refused: ", line,
                              "; use a role that 'artifact-bloom init' gave the access to");
  }
  if (IsMissingSchema(sqlstate, line)) {
    return Because(Cause::kNoSchema,
                   Unavailable("the database has no artifact_bloom schema (", line,
                               "); create it with 'artifact-bloom init --database URL'"));
  }
  if (sqlstate == "53100") {
    return Because(Cause::kDiskFull,
                   Unavailable("the disk of the database, or of --data-dir, is full (", line,
                               "); free some space, since nothing can be written until then"));
  }
  if (MayPass(sqlstate, line) || sqlstate == "55P03") {
    const Status passing = Unavailable("PostgreSQL: ", line);
    // A lock timeout or a deadlock, and a cancelled statement.
    if (sqlstate == "55P03" || sqlstate == "40P01") return Because(Cause::kLocked, passing);
    return sqlstate == "57014" ? Because(Cause::kTookTooLong, passing) : passing;
  }
  const bool is_corruption = sqlstate == "XX001" || sqlstate == "XX002";
  return (is_corruption ? DataLoss : Internal)("PostgreSQL: ", line, " (SQLSTATE ", sqlstate, ")");
}

Status CannotConnect(std::string_view message) {
  // Only a private PostgreSQL has such an address, which means nothing to a user.
  if (message.contains("\"/proc/self/fd/")) {
    return Unavailable(
        "the private PostgreSQL of --data-dir is stopped or recovering; check that "
        "its disk is not full, and see postgres/log in that folder");
  }
  // libpq's second line for each host is a question, which the advice here replaces.
  const std::string line = absl::StrReplaceAll(
      OneLine(message),
      {{" Is the server running on that host and accepting TCP/IP connections?", ""},
       {" Is the server running locally and accepting connections on that socket?", ""}});
  return Unavailable("cannot connect to PostgreSQL: ", line,
                     "; check the database's address, and that it is running");
}

}  // namespace artifact_bloom
