#pragma once

#include <optional>
#include <string>
#include <vector>

#include "postgres/client/pool.h"
#include "src/catalog/attachment_store.h"

namespace artifact_bloom {

// Those of `names` that exist, or all catalogs, in one query.
StatusOr<std::vector<CatalogState>> ReadCatalogStates(
    Pool& pool, Lane lane, const std::optional<std::vector<std::string>>& names);
StatusOr<CatalogState> ReadCatalogState(Pool& pool, const std::string& catalog);

}  // namespace artifact_bloom
