#include "src/service/history/recent_changes.h"

namespace artifact_bloom {

StatusOr<std::vector<VersionPart>> RecentChanges::Read(const Reader& reader, const Query& query) {
  MutexLock lock(mutex_);
  while (true) {
    if (auto found = Find(reader)) return *std::move(found);
    if (being_read_.insert(reader.since).second) break;
    query_ended_.wait(lock.native());
  }
  lock.Unlock();
  const TimePoint read_at = clock_.Now();
  StatusOr<std::vector<VersionPart>> parts = query();
  lock.Lock();
  if (parts.ok()) Remember(reader, read_at, *parts);
  being_read_.erase(reader.since);
  query_ended_.notify_all();
  return parts;
}

std::optional<std::vector<VersionPart>> RecentChanges::Find(const Reader& reader) const {
  std::vector<VersionPart> parts;
  uint64_t digests = 0;
  for (auto found = entries_.find(reader.since);
       found != entries_.end() && found->second.read_at >= reader.began;
       found = entries_.find(parts.back().revision)) {
    const Entry& entry = found->second;
    if (!entry.next) {
      if (entry.next_change != reader.next_change) break;
      if (!parts.empty()) parts.back().is_head = true;
      return parts;
    }
    digests += entry.next->change_count;
    if (digests > reader.most_digests) break;
    parts.push_back(*entry.next);
    parts.back().is_head = false;
  }
  return parts.empty() ? std::nullopt : std::optional(std::move(parts));
}

void RecentChanges::Remember(const Reader& reader, TimePoint read_at,
                             std::span<const VersionPart> parts) {
  // A watcher that is far behind would only push out what the others need.
  if (!parts.empty() && !parts.back().is_head) return;
  const auto put = [&](const Revision& since, Entry entry) {
    mutex_.AssertHeld();
    if (entries_.insert_or_assign(since, std::move(entry)).second) order_.push_back(since);
  };
  Revision since = reader.since;
  for (const VersionPart& part : parts) {
    if (part.added.size() + part.removed.size() != part.change_count) return;
    put(std::exchange(since, part.revision), {read_at, part});
  }
  // Another reader may have found a later version meanwhile.
  if (const auto last = entries_.find(since);
      last == entries_.end() || !last->second.next || last->second.read_at < read_at) {
    put(since, {read_at, std::nullopt, reader.next_change});
  }

  // Half a megabyte for each catalog that is watched.
  constexpr size_t kMostVersions = 256;
  constexpr uint64_t kMostDigests = 16'384;
  const auto size_of = [](const Entry& entry) { return entry.next ? entry.next->change_count : 0; };
  uint64_t digests = 0;
  for (const auto& [key, entry] : entries_) digests += size_of(entry);
  for (; order_.size() > kMostVersions || digests > kMostDigests; order_.pop_front())
    digests -= size_of(entries_.extract(order_.front()).mapped());
}

}  // namespace artifact_bloom
