#include "src/refresh/contents.h"

#include <algorithm>

namespace artifact_bloom {

ChangeRange Contents::RangeTo(const std::optional<Revision>& until, uint64_t most,
                              const ServingOptions& options) const {
  const uint64_t room = options.max_delta - std::min(options.max_delta, delta.delta().size());
  return {head.revision, until, std::min(most, room), exact == nullptr ? 0 : most,
          unconfirmed_identity};
}

bool Contents::AreTooMany(const StatusOr<Changes>& changes) const {
  return HasCause(changes.status(), Cause::kTooManyChanges) ||
         (changes.ok() && exact != nullptr && !changes->removed);
}

void Contents::Apply(const Changes& changes, const ServingOptions& options) {
  delta.Add(changes.added);
  delta.Add(changes.added_then_removed);
  if (exact != nullptr) exact = exact->With(changes);
  // While merges fail, as on a full disk, the overlay must not take ever more memory.
  constexpr uint64_t kMostBurstsInOverlay = 4;
  if (exact != nullptr && exact->overlay_size() > kMostBurstsInOverlay * options.max_delta)
    exact = nullptr;
  if (saved) {
    const uint64_t removed = head.live_count + changes.added.size() - changes.end.live_count;
    saved->changes_since += changes.added.size() + changes.added_then_removed.size() + removed;
  }
  head = changes.end;
  unconfirmed_identity.reset();
}

}  // namespace artifact_bloom
