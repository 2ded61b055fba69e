#include "sources/listing/completeness.h"

#include "sources/listing/pattern.h"

namespace artifact_bloom {
namespace {

// Programs that list a store, or carry its listing, and put their name before an error.
constexpr Literal kNamedByProgram =
    R"((/\S*/)?(find|ls|tar|du|mc|aws|gsutil|rsync|ssh|curl|psql|xargs|gzip|client_loop): )";
// The AWS command line, s3cmd, gcloud, gsutil, psql and Python.
constexpr Literal kSentences =
    R"((fatal )?error: |an error occurred \(|\w+exception: |)"
    R"((read|connect) timeout on endpoint|could not connect to the endpoint|)"
    R"(connection (was|to \S+) closed|unable to locate credentials|(killed|terminated)$)";
// Errors that no manifest has as a line of its own: git's and Python's, the system's after a
// program's name, and a web server's.
constexpr Literal kUnmistakable =
    R"(fatal: |traceback \(most recent|([\w/.-]++: (.*: )?)?(permission denied|stale file handle|)"
    R"(no such file or directory|input/output error|is a directory)( \(.*\))?$|)"
    R"((<.*)?50[0-4] (bad gateway|service (temporarily )?unavailable|gateway time-?out|internal server))";
// rclone puts the time first.
constexpr Literal kLogged = R"(\d{4}/\d\d/\d\d [\d:]{8} (error|critical|(notice: )?failed to)\b)";

Status OnePageOfSeveral(std::string_view sign) {
  return DataLoss("it is one page of several, as its ", Quoted(sign),
                  " shows; let the tool fetch all pages");
}

bool NamesNextPage(std::string_view key, std::string_view value) {
  if (value == "true") return Has<"^(is_?truncated|has_?(more|next)(_?page)?)$">(key);
  if (Has<"^next$">(key)) return value.contains("://");
  // Nexus names the next page's token so. With a capital C it is S3's, for the current page.
  return key == "continuationToken" ||
         Has<R"(^(@odata\.)?next_?(continuation|page|key)?_?(token|marker|cursor|link)$)">(key);
}

}  // namespace

Status ToolFailed(std::string_view message) {
  return DataLoss("the tool that made it failed before the end (", Quoted(message),
                  "); make the listing again");
}

Status CheckToolWentOn(std::string_view line) {
  if (line.starts_with("NEXTTOKEN\t")) return OnePageOfSeveral("NEXTTOKEN");
  const bool is_error =
      Has<"^(", kUnmistakable, "|", kNamedByProgram, "|", kSentences, "|", kLogged, ")">(line);
  return is_error ? ToolFailed(line) : OkStatus();
}

Status CheckIsNoError(std::string_view line) {
  return Has<"^(", kUnmistakable, ")">(line) ? ToolFailed(line) : OkStatus();
}

void PageMarks::BeginPage() {
  has_earlier_page_ = has_earlier_page_ || !sign_of_next_page_.empty();
  sign_of_next_page_.clear();
  is_last_page_ = false;
}

void PageMarks::Note(std::string_view key, std::string_view value) {
  if (value.empty() || value == "null") return;
  if (value == "false") {
    // Some stores name a next marker on the last page too.
    is_last_page_ = is_last_page_ || Has<"^is_?truncated$">(key);
  } else if (key == "ContinuationToken") {
    if (!has_earlier_page_) sign_of_missed_start_ = key;
  } else if (sign_of_next_page_.empty() && NamesNextPage(key, value)) {
    sign_of_next_page_ = key;
  }
}

Status PageMarks::CheckWhole() const {
  if (!sign_of_missed_start_.empty()) return OnePageOfSeveral(sign_of_missed_start_);
  return sign_of_next_page_.empty() || is_last_page_ ? OkStatus()
                                                     : OnePageOfSeveral(sign_of_next_page_);
}

}  // namespace artifact_bloom
