#pragma once

#include <string>
#include <string_view>

#include "src/util/status.h"

// Signs that a listing is only a part of what was listed. A `replace` from such a listing would
// remove the rest, so --skip-invalid does not pass over them.

namespace artifact_bloom {

Status ToolFailed(std::string_view message);

// Fails for a line that a listing tool prints when it stops early: an error message, or the token
// of a next page.
Status CheckToolWentOn(std::string_view line);
// The same for text of any format, so only for the errors that could not be a part of it.
Status CheckIsNoError(std::string_view line);

// Follows what the JSON replies of a paged API say about their own place among the pages. Several
// replies in a row are a whole listing if they run from the first page to the last.
class PageMarks {
 public:
  // Call it at the start of each outermost object, which may be a page.
  void BeginPage();
  // Call it for each value that is not inside one of a page's records.
  void Note(std::string_view key, std::string_view value);
  // Call it at the end of the text.
  Status CheckWhole() const;

 private:
  bool has_earlier_page_ = false;
  // The keys that have shown a page to be missing, or empty.
  std::string sign_of_missed_start_;
  std::string sign_of_next_page_;
  bool is_last_page_ = false;
};

}  // namespace artifact_bloom
