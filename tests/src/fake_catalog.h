#pragma once

#include <atomic>
#include <map>
#include <mutex>
#include <set>
#include <vector>

#include "src/catalog/change_log.h"
#include "src/catalog/lookup.h"
#include "src/snapshot/archive.h"
#include "tests/support/samples.h"

namespace artifact_bloom {

// The catalog "default" in memory, with counters and switches for faults.
class FakeCatalog final : public CatalogSource, public ExactRepository, public SnapshotStore {
 public:
  FakeCatalog() { history_.push_back({.revision = {0, {1}}}); }

  Revision Write(std::span<const Digest> add, std::span<const Digest> remove = {}) {
    const std::lock_guard lock(mutex_);
    Version next{{history_.size(), {}}, history_.back().live, {}, history_.back().added_total};
    std::memcpy(next.revision.commit_id.data(), Sample("commit", ++commits_).bytes.data(), 16);
    for (const Digest& digest : add) {
      if (next.live.insert(digest).second) next.added.push_back(digest);
    }
    for (const Digest& digest : remove) next.live.erase(digest);
    next.added_total += next.added.size();
    return history_.emplace_back(std::move(next)).revision;
  }
  void RestoreTo(uint64_t version) {
    const std::lock_guard lock(mutex_);
    history_.resize(version + 1);
  }
  bool IsLive(const Digest& digest, uint64_t version) {
    const std::lock_guard lock(mutex_);
    return history_.at(version).live.contains(digest);
  }

  StatusOr<std::vector<CatalogHead>> ReadHeads(
      const std::optional<std::vector<std::string>>& /*names*/) override {
    if (polls_fail) return Unavailable("no poll");
    const std::lock_guard lock(mutex_);
    const Version& head = history_.back();
    return std::vector<CatalogHead>{{.name = "default",
                                     .revision = head.revision,
                                     .live_count = head.live.size(),
                                     .added_total = head.added_total}};
  }

  StatusOr<Changes> ReadChanges(const std::string& /*catalog*/, const Revision& since,
                                uint64_t limit, const std::stop_token& /*stop*/) override {
    const std::lock_guard lock(mutex_);
    if (!Has(since)) return Aborted("lost");
    Changes changes{history_.back().revision, history_.back().live.size(),
                    history_.back().added_total};
    for (const Version& version : std::span(history_).subspan(since.version + 1)) {
      changes.added.insert(changes.added.end(), version.added.begin(), version.added.end());
    }
    if (changes.added.size() > limit) return ResourceExhausted("too many");
    return changes;
  }

  Status Scan(const std::string& /*catalog*/, ScanSink& sink,
              const std::stop_token& stop) override {
    std::unique_lock lock(mutex_);
    const Version head = history_.back();
    lock.unlock();
    ++scans_begun;
    Eventually([&] { return !scans_wait || stop.stop_requested(); });
    AB_RETURN_IF_ERROR(sink.Begin(head.revision, head.live.size()));
    return sink.Add(
        std::vector(std::next(head.live.begin(), scans_lose_a_row ? 1 : 0), head.live.end()));
  }

  StatusOr<CatalogHead> Seal(const std::string& /*catalog*/,
                             const std::stop_token& /*stop*/) override {
    return Internal("not attached");
  }
  Status Repair(const std::string& /*catalog*/, const std::stop_token& /*stop*/) override {
    return Internal("not attached");
  }
  Status Prune(Duration /*retention*/, const std::stop_token& /*stop*/) override {
    return OkStatus();
  }

  StatusOr<Answers> Lookup(const LookupPin& pin, std::span<const Digest> digests,
                           const CallLimits& limits) override {
    ++lookups;
    digests_looked_up += digests.size();
    Eventually([&] { return !lookups_wait || limits.stop.stop_requested(); });
    if (limits.stop.stop_requested()) return Cancelled("stopped");
    if (lookups_fail) return Unavailable("no lookup");
    const std::lock_guard lock(mutex_);
    if (pin.anchor && !Has(*pin.anchor)) return Aborted("lost");
    if (pin.named_version >= history_.size() ||
        (pin.named_commit_id && !Has({pin.named_version.value_or(0), *pin.named_commit_id}))) {
      return FailedPrecondition("no such version");
    }
    const Version& version = history_[pin.read_version.value_or(history_.size() - 1)];
    Answers answers{version.revision};
    for (const Digest& digest : digests) answers.exists.push_back(version.live.count(digest));
    return answers;
  }

  StatusOr<LabelledFilter> Load(const std::string& /*catalog*/, uint64_t /*max_bytes*/) override {
    const std::lock_guard lock(mutex_);
    return saved_;
  }
  Status Save(const std::string& /*catalog*/, const LabelledFilter& content) override {
    const std::lock_guard lock(mutex_);
    saved_ = content;
    return OkStatus();
  }

  std::atomic<bool> polls_fail = false;
  std::atomic<bool> lookups_fail = false;
  std::atomic<bool> lookups_wait = false;
  std::atomic<bool> scans_wait = false;
  std::atomic<bool> scans_lose_a_row = false;
  std::atomic<uint64_t> lookups = 0;
  std::atomic<uint64_t> digests_looked_up = 0;
  std::atomic<uint64_t> scans_begun = 0;

 private:
  struct Version {
    Revision revision;
    std::set<Digest> live;
    std::vector<Digest> added;
    uint64_t added_total = 0;
  };

  bool Has(const Revision& revision) const {
    return revision.version < history_.size() && history_[revision.version].revision == revision;
  }

  std::mutex mutex_;
  std::vector<Version> history_;
  uint64_t commits_ = 0;
  StatusOr<LabelledFilter> saved_ = NotFound("none");
};

}  // namespace artifact_bloom
