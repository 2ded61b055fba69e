#pragma once

#include <optional>
#include <span>
#include <stop_token>
#include <string>
#include <vector>

#include "src/util/random.h"
#include "src/util/status.h"

namespace artifact_bloom {

// What a fence must know of the collector's run that it serves. Thread-safe.
class RunPermit {
 public:
  virtual ~RunPermit() = default;

  virtual const RandomId& id() const = 0;
  // A stop is requested once the run is over, or the user wants it to end.
  virtual std::stop_token stop() const = 0;
  // Succeeds only if no other run has begun by some moment during this call.
  virtual Status Renew() = 0;
  // Succeeds if a delete may begin now. It renews the run only if that is due.
  virtual Status CheckMayDelete() = 0;
};

// Changes a store in such a way that a later run can make every change of this one fail, however
// long this one is frozen between its last check and its request. Use it from one thread.
class Fence {
 public:
  static constexpr size_t kLargestMarker = 4096;

  virtual ~Fence() = default;

  // Unset if the store has none.
  virtual StatusOr<std::optional<std::string>> ReadMarker() = 0;
  // Once this has succeeded, no change of an earlier run can take effect. It must come before the
  // two functions below. Returns what the user should know about deleting from this store, or "".
  virtual StatusOr<std::string> ShutOutEarlierRuns(bool has_unknown_predecessor) = 0;
  virtual Status WriteMarker(const std::string& content) = 0;
  // Returns an outcome for each path, which is OK if its file is gone, and none of these deletes
  // can take effect any more. If that last is not certain, it fails as a whole.
  virtual StatusOr<std::vector<Status>> Delete(std::span<const std::string> paths) = 0;
};

}  // namespace artifact_bloom
