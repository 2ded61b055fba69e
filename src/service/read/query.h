#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "src/catalog/revision.h"
#include "src/digest/subjects.h"
#include "src/util/executor.h"
#include "src/util/time.h"

namespace artifact_bloom {

// At which version a read is answered. docs/consistency.md describes the modes.
struct Consistency {
  enum class Mode : uint8_t { kCached, kAtLeastVersion, kAtVersion, kLatest };

  Mode mode = Mode::kCached;
  // Both are for the two modes that name a version.
  uint64_t version = 0;
  std::optional<CommitId> commit_id;
  // Marks a read under a lease. It is kAtLeastVersion with a commit id, which is confirmed from
  // memory if possible. So it may miss a restore for a moment, but closing the lease does not.
  bool is_leased = false;

  bool NamesVersion() const { return mode == Mode::kAtLeastVersion || mode == Mode::kAtVersion; }
};

// One read, as a front end has translated it.
struct ExistsQuery {
  std::string catalog;
  Subjects subjects;
  Consistency consistency;
  // Confirm against the store even for a read at a version.
  bool confirm_store = false;
  CallLimits limits;
  // If set, a catalog with another identity gives FAILED_PRECONDITION.
  std::optional<RandomId> catalog_identity;
  // Whether the answer is to say how many digests the catalog has.
  bool needs_live_count = false;
  // The front end's thread that the query is made on, if that thread takes tasks. A query that has
  // waited for a poll then goes on there, and not on the poller's thread.
  Executor* serving_thread = nullptr;
  // Whether it reads the version for a new lease, which a restored catalog refuses.
  bool opens_lease = false;
};

}  // namespace artifact_bloom
