#pragma once

#include <string>

#include "src/access/caller.h"
#include "src/catalog/revision.h"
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

}  // namespace artifact_bloom
