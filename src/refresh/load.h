#pragma once

#include <memory>
#include <string>

#include "src/refresh/contents.h"
#include "src/refresh/context.h"

// A load reads a whole catalog, and makes in one pass what a snapshot needs: a filter, and if the
// plan says so an image in memory and a digest file.
namespace artifact_bloom {

enum class LoadSource : uint8_t {
  // The filter and the digest file that an earlier run of the server saved.
  kSavedFiles,
  // A scan of the database.
  kDatabase,
  // The exact set of the snapshot in use. Writing a new digest file from it is called a merge.
  kExactSet,
};

struct LoadPlan {
  LoadSource source = LoadSource::kDatabase;
  bool writes_digest_file = false;
  // If set, the load makes an image in memory, provided that the catalog fits this share.
  std::shared_ptr<CacheBudget::Share> share;
};

struct Loaded {
  // The database has yet to confirm their revision. They have an exact set if the load has made an
  // image in memory, or has opened or written a digest file.
  Contents contents;
  // Whether the snapshot folder should get the filter.
  bool saves_filter = false;
  // Why a file could not be read or written. The load has made what it could without it.
  Status file_problem;
};

// Blocks. RESOURCE_EXHAUSTED means that the filter would be too large, and Cause::kMiscounted that
// the source has more or fewer digests than its version counts. For kSavedFiles, NOT_FOUND means
// that there are none that suit the options. Only kExactSet needs `in_use`.
StatusOr<Loaded> RunLoad(const ServingContext& context, const CatalogHead& catalog,
                         const LoadPlan& plan, const Snapshot* in_use);

}  // namespace artifact_bloom
