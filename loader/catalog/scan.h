#pragma once

#include <optional>
#include <string>

#include "postgres/client/pool.h"
#include "src/catalog/change_log.h"

namespace artifact_bloom {

// Reads a catalog's version, count and live rows in one database snapshot, which up to
// `connections` connections share. With `required`, fails with Cause::kReplicaBehind before the
// sink hears anything unless the server has that revision.
Status ScanOn(Pool& pool, const std::string& catalog, const std::optional<Revision>& required,
              size_t connections, ScanSink& sink, const std::stop_token& stop);

}  // namespace artifact_bloom
