#pragma once

#include <atomic>

#include "sources/digest_receiver.h"
#include "sources/store/s3_bucket.h"
#include "src/feed/source.h"
#include "src/util/executor.h"

namespace artifact_bloom {

// Where one feed's store is, and how to read it.
struct StoreSettings {
  StatusOr<Layouts> ParseLayouts() const;

  // A folder or s3://BUCKET/PREFIX.
  std::string address;
  // Templates, as for --layout. If there are none, the built-in layouts apply.
  std::vector<std::string> layouts;
  size_t connections = 16;
  S3Overrides s3;

  friend bool operator==(const StoreSettings&, const StoreSettings&) = default;
};

// What a bucket and a folder have in common as the source of a feed.
class StoreFeed : public FeedSource {
 public:
  const std::string& name() const final { return name_; }
  StatusOr<SourceScan> List(Algorithm algorithm, const std::function<Status(const Digest&)>& take,
                            const std::stop_token& stop) final;
  std::optional<BlobHint> Recognize(Algorithm algorithm, const StoreEvent& event) const final;
  StatusOr<std::vector<Finding>> Observe(Algorithm algorithm, std::span<const BlobHint> blobs,
                                         std::span<const std::string> layouts,
                                         const CallLimits& caller) final;

 protected:
  // A key or a file's name is `root` and a path. `bucket` is empty for a folder.
  StoreFeed(std::string bucket, std::string root, const StoreSettings& settings);

  const std::string& root() const { return root_; }

 private:
  // Returns whether the source is certainly there, and empty.
  virtual StatusOr<bool> Read(DigestReceiver& receiver) const = 0;
  virtual StatusOr<bool> Holds(const std::string& path, const Digest& digest,
                               const std::stop_token& stop) const = 0;
  // Fails if the bucket is missing or the folder is not mounted. A blob counts as absent only if
  // this succeeds.
  virtual Status CheckExists(const std::stop_token& stop) const = 0;

  std::optional<BlobHint> RecognizeKey(const Layouts& own, std::string_view key) const;
  std::optional<std::string> PathLike(const Layouts& own, std::string_view sample,
                                      const Digest& digest) const;
  StatusOr<Finding> LookFor(const Layouts& own, const BlobHint& blob,
                            std::span<const std::string> layouts, const CallLimits& caller) const;

  const std::string bucket_;
  const std::string root_;
  const std::string name_;
  const size_t connections_;
  // The feed's templates for each algorithm, or why they do not fit it.
  std::map<Algorithm::Id, StatusOr<Layouts>> layouts_;
  std::atomic<bool> lists_in_sequence_next_ = false;
  ThreadPool probe_threads_;
};

// The store need not be reachable yet.
StatusOr<std::shared_ptr<FeedSource>> OpenFeedSource(const StoreSettings& settings);

}  // namespace artifact_bloom
