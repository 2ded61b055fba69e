#pragma once

#include <string>

#include "src/access/caller.h"
#include "src/catalog/revision.h"
#include "src/refresh/registry.h"
#include "src/service/options.h"

namespace artifact_bloom {

inline Status CheckWritable(const ServiceOptions& options) {
  if (!options.read_only) return OkStatus();
  return FailedPrecondition("this server is --read-only; write through another one");
}

// An add under a lease is all that an uploader may write.
inline Role RoleForWrite(bool is_leased) { return is_leased ? Role::kUpload : Role::kWrite; }

// For a call that names its catalog to the database without finding it in the registry first.
inline Status CheckMayWrite(const ServiceOptions& options, const Caller& caller,
                            const std::string& catalog, Role role) {
  AB_RETURN_IF_ERROR(caller.Permit(catalog, role));
  if (const Status valid = CheckCatalogName(catalog); !valid.ok()) return NotFound(valid);
  return CheckWritable(options);
}

// Calls `then` with the catalog's coordinator if the caller has `role` on it, and otherwise `fail`.
template <typename Fail, typename Then>
void WithCatalog(Registry& registry, const Caller& caller, const std::string& name, Role role,
                 Fail fail, Then then) {
  const std::string catalog = CatalogOrDefault(name);
  if (const Status permitted = caller.Permit(catalog, role); !permitted.ok())
    return fail(permitted);
  registry.Discover(catalog,
                    [fail = std::move(fail), then = std::move(then)](const auto& found) mutable {
                      found.ok() ? then(*found) : fail(found.status());
                    });
}

}  // namespace artifact_bloom
