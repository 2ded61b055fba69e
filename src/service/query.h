#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "src/catalog/revision.h"
#include "src/digest/subjects.h"
#include "src/util/time.h"

namespace artifact_bloom {

struct Consistency {
  enum class Mode : uint8_t { kCached, kAtLeastVersion, kAtVersion, kLatest };

  Mode mode = Mode::kCached;
  // Both are for the two modes that name a version.
  uint64_t version = 0;
  std::optional<CommitId> commit_id;

  bool NamesVersion() const { return mode == Mode::kAtLeastVersion || mode == Mode::kAtVersion; }
};

struct ExistsQuery {
  std::string catalog;
  Subjects subjects;
  Consistency consistency;
  // Confirm against the store even for a read at a version.
  bool confirm_store = false;
  CallLimits limits;
};

}  // namespace artifact_bloom
