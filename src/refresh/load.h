#pragma once

#include <memory>
#include <string>

#include "src/refresh/context.h"
#include "src/snapshot/snapshot.h"

// A load reads a whole catalog, and makes from it what a snapshot needs: a filter, a known set, a
// digest file, or several of them in one pass.
namespace artifact_bloom {

enum class LoadSource : uint8_t {
  // The filter and the digest file that an earlier run of the server saved.
  kSavedFiles,
  // A scan of the database.
  kDatabase,
  // The digest file of a snapshot in use, with the changes since. Writing a new file from these is
  // called a merge.
  kDiskSet,
};

struct LoadPlan {
  LoadSource source = LoadSource::kDatabase;
  bool builds_filter = true;
  bool writes_digest_file = false;
  // If set, the load fills a known set too, provided that the catalog fits this share.
  std::shared_ptr<CacheBudget::Share> share;
  // For kDiskSet.
  std::shared_ptr<const Snapshot> snapshot;
};

// What a load made, all as of one revision. The database has yet to confirm that revision.
struct Loaded {
  Revision revision;
  // Null unless the plan asked for one.
  std::shared_ptr<const Filter> filter;
  // Whether the filter was built, and so is not in the snapshot folder yet.
  bool is_filter_new = false;
  KnownSet known;
  // Null if the plan asked for none, or if there is a `file_problem`.
  std::shared_ptr<const DigestFile> digest_file;
  // Why a file could not be read or written. The load has made what it could without it.
  Status file_problem;
};

// Blocks. RESOURCE_EXHAUSTED means that the filter would be too large, and Cause::kMiscounted that
// the source has more or fewer digests than its version counts. For kSavedFiles, NOT_FOUND means
// that there are none that suit the options.
StatusOr<Loaded> RunLoad(const ServingContext& context, const CatalogHead& catalog,
                         const LoadPlan& plan);

}  // namespace artifact_bloom
