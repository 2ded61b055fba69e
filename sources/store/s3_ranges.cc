#include "sources/store/s3_ranges.h"

#include <algorithm>
#include <map>

#include "src/util/executor.h"
#include "src/util/mutex.h"

namespace artifact_bloom {
namespace {

// The keys above `after`, up to and including `last`. An empty bound is none.
struct KeyRange {
  bool Holds(const std::string& key) const { return key > after && (last.empty() || key <= last); }

  std::string after;
  std::string last;
};

// The first key above a cut, as the range before the cut and the range after it have each seen it.
// It is empty if the listing ended first. The first range starts where the store's listing does, so
// if the two agree at every cut, the ranges together have seen all that one listing would.
struct Seam {
  std::string seen_from_before;
  std::string seen_from_after;
};

Status RangesDoNotJoin() { return Aborted("the store does not list ranges of keys as S3 does"); }

// Keeps the first of the keys above `cut` in `first`.
void NoteFirstAbove(const std::string& cut, std::span<const S3Object> objects, std::string& first) {
  const auto above = std::ranges::upper_bound(objects, cut, {}, &S3Object::key);
  if (first.empty() && above != objects.end()) first = above->key;
}

// Where the digest of a key begins, with the folders that are named for its first digits.
size_t StartOfDigest(std::string_view key) {
  constexpr size_t kSurelyADigest = 32;
  for (size_t start = 0; start < key.size();
       start = std::min(key.find('/', start), key.size()) + 1) {
    const std::string_view name = key.substr(start, key.find('/', start) - start);
    // Bazel's folder "ac" only looks like hex.
    const bool is_shard = name.size() == 2 && name != "ac";
    if ((is_shard || name.size() >= kSurelyADigest) && IsHex(name.substr(0, kSurelyADigest)))
      return start;
  }
  return key.size();
}

// Where to cut the keys that follow a page, in ascending order. Digests spread evenly over their
// first digit. Of other names, the character before those that differ within the page varies next.
std::vector<std::string> CutsAfter(const std::string& first_key, const std::string& last_key) {
  const size_t shared = std::ranges::mismatch(first_key, last_key).in1 - first_key.begin();
  const size_t digest = StartOfDigest(last_key);
  const bool is_one_folder = digest <= shared;
  const std::string stem =
      last_key.substr(0, is_one_folder ? digest : shared - std::min<size_t>(shared, 1));
  std::vector<std::string> cuts;
  if (!IsValidUtf8(stem)) return cuts;
  for (const char next : std::string_view(is_one_folder ? "123456789abcdefg" : "123456789adgknrv"))
    cuts.push_back(stem + next);
  return cuts;
}

class RangeLister {
 public:
  using Take = std::function<Status(std::span<const S3Object>)>;

  RangeLister(const S3Bucket& bucket, const std::string& prefix, size_t connections,
              const Take& take)
      : bucket_(bucket),
        prefix_(prefix),
        connections_(connections),
        take_(take),
        pool_(connections) {}

  Status Run(const std::stop_token& stop) {
    const std::stop_callback on_stop(stop, [this] { stop_.request_stop(); });
    MutexLock lock(mutex_);
    Begin({});
    ended_.wait(lock.native(), [this] {
      mutex_.AssertHeld();
      return open_ranges_ == 0;
    });
    for (const auto& [cut, seam] : seams_) {
      if (seam.seen_from_before != seam.seen_from_after) failure_.Update(RangesDoNotJoin());
    }
    return failure_;
  }

 private:
  void Begin(KeyRange range) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_) {
    ++open_ranges_;
    pool_.Post([this, range = std::move(range)] {
      const Status listed = List(range);
      const MutexLock lock(mutex_);
      failure_.Update(listed);
      if (!listed.ok()) stop_.request_stop();
      if (--open_ranges_ == 0) ended_.notify_all();
    });
  }

  Status List(KeyRange range) {
    thread_local HttpClient client;
    S3PageRequest request{prefix_, range.after};
    for (std::string previous;;) {
      if (stop_.stop_requested()) return Cancelled("the listing was stopped");
      AB_ASSIGN_OR_RETURN(S3Page page, FetchS3Page(bucket_, request, client, stop_.get_token()));
      std::vector<S3Object>& objects = page.objects;
      const MutexLock lock(mutex_);
      if (!objects.empty()) {
        const bool is_sorted =
            previous < objects.front().key && std::ranges::is_sorted(objects, {}, &S3Object::key);
        if (!is_sorted && has_split_) return RangesDoNotJoin();
        may_split_ = may_split_ && is_sorted;
        previous = objects.back().key;
      }
      if (!range.after.empty())
        NoteFirstAbove(range.after, objects, seams_[range.after].seen_from_after);
      if (!range.last.empty())
        NoteFirstAbove(range.last, objects, seams_[range.last].seen_from_before);
      const bool is_last =
          page.next_token.empty() || (!range.last.empty() && previous > range.last);
      if (!is_last && !objects.empty()) Split(range, objects.front().key, previous);
      std::erase_if(objects, [&](const S3Object& object) { return !range.Holds(object.key); });
      AB_RETURN_IF_ERROR(take_(objects));
      if (is_last) return OkStatus();
      request = {.prefix = prefix_, .token = std::move(page.next_token)};
    }
  }

  // Hands the far end of a range to other connections, if many are free. Each cut costs a request,
  // which full pages have to earn.
  void Split(KeyRange& range, const std::string& first_key, const std::string& last_key)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_) {
    ++spare_requests_;
    // A store that ignores start-after would give every range all the keys before it.
    may_split_ = may_split_ && first_key > range.after;
    if (!may_split_ || 2 * open_ranges_ > connections_) return;
    std::vector<std::string> cuts = CutsAfter(first_key, last_key);
    std::erase_if(cuts, [&](const std::string& cut) {
      return cut <= last_key || (!range.last.empty() && cut >= range.last);
    });
    if (cuts.empty() || cuts.size() > spare_requests_) return;
    spare_requests_ -= cuts.size();
    has_split_ = true;
    cuts.push_back(std::exchange(range.last, cuts.front()));
    for (size_t i = 1; i < cuts.size(); ++i) Begin({cuts[i - 1], cuts[i]});
  }

  const S3Bucket& bucket_;
  const std::string& prefix_;
  const size_t connections_;
  const Take& take_;
  std::stop_source stop_;
  Mutex mutex_;
  std::condition_variable ended_;
  size_t open_ranges_ ABSL_GUARDED_BY(mutex_) = 0;
  size_t spare_requests_ ABSL_GUARDED_BY(mutex_) = 48;
  bool may_split_ ABSL_GUARDED_BY(mutex_) = true;
  bool has_split_ ABSL_GUARDED_BY(mutex_) = false;
  // By their cut.
  std::map<std::string, Seam> seams_ ABSL_GUARDED_BY(mutex_);
  Status failure_ ABSL_GUARDED_BY(mutex_);
  ThreadPool pool_;
};

}  // namespace

Status ListBucket(const S3Bucket& bucket, const std::string& prefix, size_t connections,
                  const std::stop_token& stop,
                  const std::function<Status(std::span<const S3Object>)>& take) {
  return RangeLister(bucket, prefix, connections, take).Run(stop);
}

}  // namespace artifact_bloom
