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

// Reads a catalog of up to 1,000 digests in one round trip. Returns false, and leaves the sink
// alone, if the catalog is larger or if that query meets one of the database's own timeouts.
StatusOr<bool> ScanIfSmall(Pool& pool, const std::string& catalog, ScanSink& sink,
                           const std::stop_token& stop);

}  // namespace artifact_bloom
