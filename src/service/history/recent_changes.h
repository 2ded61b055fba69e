#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <map>
#include <optional>
#include <set>
#include <vector>

#include "src/catalog/history_reader.h"
#include "src/util/mutex.h"

namespace artifact_bloom {

// The last few versions of one catalog, as its watchers have read them. All watchers that are at
// the head want the same next version, so one of them asks the database, and the others find its
// answer here. Thread-safe.
class RecentChanges {
 public:
  using Query = std::function<StatusOr<std::vector<VersionPart>>()>;

  struct Reader {
    // The last version that it has whole.
    Revision since;
    // When its watch began. Anything that was read earlier may be from before a restore.
    TimePoint began;
    // Coordinator::NewestHead::next_change, taken just now.
    std::stop_token next_change;
    uint64_t most_digests = 0;
  };

  explicit RecentChanges(const Clock& clock) : clock_(clock) {}

  // Gives what `query` would: versions after `reader.since`, in order. If there are none, or if the
  // last is marked as the head, then `reader.next_change` announces any later one. Blocks, for its
  // own query or for that of another reader at the same version.
  StatusOr<std::vector<VersionPart>> Read(const Reader& reader, const Query& query);

 private:
  // What follows one revision.
  struct Entry {
    TimePoint read_at;
    // The whole next version. If it is unset, there was none, which holds until `next_change`.
    std::optional<VersionPart> next;
    std::stop_token next_change;
  };

  std::optional<std::vector<VersionPart>> Find(const Reader& reader) const
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void Remember(const Reader& reader, TimePoint read_at, std::span<const VersionPart> parts)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  const Clock& clock_;
  Mutex mutex_;
  std::condition_variable query_ended_;
  std::set<Revision> being_read_ ABSL_GUARDED_BY(mutex_);
  std::map<Revision, Entry> entries_ ABSL_GUARDED_BY(mutex_);
  // The keys of `entries_`, oldest first.
  std::deque<Revision> order_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace artifact_bloom
