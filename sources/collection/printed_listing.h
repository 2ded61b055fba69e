#pragma once

#include <functional>
#include <stop_token>
#include <string>

#include "src/digest/algorithm.h"

namespace artifact_bloom {

// Runs a user's command that prints one digest on each line, and gives `take` each line that is not
// blank: its digest, or why it is none. An error of `take` ends the command. The lines are all
// there only if this succeeds, which it does not if any part of the command has failed or reported
// an error. `option` names the command in messages.
Status ReadPrintedListing(std::string_view option, const std::string& command, Algorithm algorithm,
                          const std::stop_token& stop,
                          const std::function<Status(const StatusOr<Digest>&)>& take);

}  // namespace artifact_bloom
