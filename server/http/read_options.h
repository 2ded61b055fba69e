#pragma once

#include "server/http/exchange.h"
#include "src/service/read/query.h"

namespace artifact_bloom {

// A query without its catalog and subjects, from the parameters of a read. It is `latest` unless
// they say otherwise.
StatusOr<ExistsQuery> ParseReadOptions(const Exchange::Parameters& parameters);

Status UnknownParameter(std::string_view name);

}  // namespace artifact_bloom
