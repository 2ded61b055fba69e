#pragma once

#include <string_view>

#include "src/util/status.h"

namespace artifact_bloom {

// The one place where PostgreSQL's errors become status codes and one-line messages.
Status FromSqlState(std::string_view sqlstate, std::string_view message);
Status CannotConnect(std::string_view message);

}  // namespace artifact_bloom
