#pragma once

#include <condition_variable>
#include <map>
#include <mutex>
#include <vector>

#include "src/catalog/lookup.h"
#include "tests/support/matchers.h"

namespace artifact_bloom {

// The reference model of a catalog: what its writers were told. Digests are known by number.
// Thread-safe.
class History {
 public:
  explicit History(size_t digest_count) : flips_(digest_count) {}

  // Each of `flipped` was added, or removed if it was there. One writer owns each digest.
  void Record(uint64_t version, const std::vector<size_t>& flipped) {
    const std::lock_guard lock(mutex_);
    EXPECT_TRUE(writes_.emplace(version, flipped).second) << "two writes got version " << version;
    for (const size_t digest : flipped) flips_[digest].push_back(version);
    while (writes_.contains(complete_through_ + 1)) ++complete_through_;
    recorded_.notify_all();
  }

  // After the last write that was recorded for it.
  bool IsLive(size_t digest) const {
    const std::lock_guard lock(mutex_);
    return flips_[digest].size() % 2 == 1;
  }

  // As a restore does.
  void ForgetAfter(uint64_t version) {
    const std::lock_guard lock(mutex_);
    for (auto& flips : flips_) std::erase_if(flips, [&](uint64_t flip) { return flip > version; });
    writes_.erase(writes_.upper_bound(version), writes_.end());
    commit_ids_.erase(commit_ids_.upper_bound(version), commit_ids_.end());
    complete_through_ = version;
  }

  uint64_t newest() const {
    const std::lock_guard lock(mutex_);
    return writes_.empty() ? 0 : writes_.rbegin()->first;
  }

  // What the writes just before and after a version touched, which is where a fault would show.
  std::vector<size_t> ChangedNear(uint64_t version) const {
    const std::lock_guard lock(mutex_);
    std::vector<size_t> changed;
    for (auto write = writes_.lower_bound(version - std::min<uint64_t>(version, 8));
         write != writes_.end() && write->first <= version + 8; ++write) {
      changed.insert(changed.end(), write->second.begin(), write->second.end());
    }
    return changed;
  }

  // Waits for the writers of versions up to the answer's to report.
  testing::AssertionResult Agrees(const std::vector<size_t>& asked, const Answers& answers) {
    const auto& [version, commit_id] = answers.revision;
    std::unique_lock lock(mutex_);
    if (!recorded_.wait_for(lock, 60s,
                            [&] { return complete_through_ >= answers.revision.version; })) {
      return testing::AssertionFailure() << "nobody wrote version " << complete_through_ + 1;
    }
    if (commit_ids_.emplace(version, commit_id).first->second != commit_id) {
      return testing::AssertionFailure() << "version " << version << " has two commit ids";
    }
    for (size_t i = 0; i < asked.size(); ++i) {
      const std::vector<uint64_t>& flips = flips_[asked[i]];
      if (answers.exists.at(i) != (std::ranges::upper_bound(flips, version) - flips.begin()) % 2) {
        return testing::AssertionFailure()
               << "digest " << asked[i] << " is wrongly "
               << (answers.exists[i] == 1 ? "present" : "absent") << " at version " << version;
      }
    }
    return testing::AssertionSuccess();
  }

 private:
  mutable std::mutex mutex_;
  std::condition_variable recorded_;
  std::vector<std::vector<uint64_t>> flips_;
  std::map<uint64_t, std::vector<size_t>> writes_;
  std::map<uint64_t, CommitId> commit_ids_;
  uint64_t complete_through_ = 0;
};

}  // namespace artifact_bloom
