#pragma once

#include "src/service/write/write_service.h"

namespace artifact_bloom {

// Additions and removals that follow one another, and may name a digest any number of times.
struct SetChanges {
  // A range of the subjects. Each subject is in exactly one.
  struct Step {
    bool adds = false;
    size_t first = 0;
    size_t count = 0;
  };

  std::string catalog;
  Subjects subjects;
  std::vector<Step> steps;
  CallLimits limits;
};

// Writes for callers that must know, digest by digest, what each of their steps changed, as Redis's
// clients do. Thread-safe.
class SetService {
 public:
  // Gets 1 for each subject that its step added or removed, and 0 for one that was so already.
  using Callback = std::function<void(const StatusOr<std::vector<uint8_t>>&)>;

  SetService(Registry& registry, WriteService& writes) : registry_(registry), writes_(writes) {}

  // Commits the outcome of all steps as one version, or none if that changes nothing. Never blocks,
  // and calls `done` once, on any thread.
  void Change(const Caller& caller, SetChanges changes, Callback done);

 private:
  class Call;

  Registry& registry_;
  WriteService& writes_;
};

}  // namespace artifact_bloom
