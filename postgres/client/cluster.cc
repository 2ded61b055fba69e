#include "postgres/client/cluster.h"

#include <algorithm>

#include "src/util/log.h"

namespace artifact_bloom {

bool Replica::TakeTurn() {
  const MutexLock lock(mutex_);
  if (!is_down_) return true;
  const TimePoint now = Clock::Real().Now();
  if (now < retry_at_) return false;
  retry_at_ = now + (2 * pool_.timeout());
  return true;
}

void Replica::NoteOutcome(const Status& outcome) {
  const MutexLock lock(mutex_);
  const bool is_down =
      (absl::IsUnavailable(outcome) && !HasCause(outcome, Cause::kReplicaBehind)) ||
      absl::IsFailedPrecondition(outcome) || absl::IsInternal(outcome) || absl::IsDataLoss(outcome);
  if (is_down && !is_down_) LogWarning("passing over replica ", number_, ": ", outcome);
  if (is_down) {
    is_down_ = true;
    retry_at_ = Clock::Real().Now() + backoff_.Next();
  } else if (outcome.ok() && is_down_) {
    LogInfo("replica ", number_, " answers again");
    is_down_ = false;
    backoff_.Reset();
  }
}

Cluster::Cluster(const DatabaseAddress& primary, const std::vector<DatabaseAddress>& replicas,
                 const PoolOptions& options)
    : primary_(primary, ServerRole::kPrimary, options) {
  // The primary can answer instead, so a replica gets less time.
  const PoolOptions for_replicas{options.max_connections, std::min<Duration>(options.timeout, 1s)};
  for (const DatabaseAddress& address : replicas) {
    replicas_.push_back(std::make_unique<Replica>(address, for_replicas, replicas_.size() + 1));
  }
}

Replica* Cluster::NextReplica() {
  for (size_t tried = 0; tried < replicas_.size(); ++tried) {
    Replica& replica = *replicas_[turn_++ % replicas_.size()];
    if (replica.TakeTurn()) return &replica;
  }
  return nullptr;
}

}  // namespace artifact_bloom
