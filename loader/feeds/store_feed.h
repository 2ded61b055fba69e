#pragma once

#include "loader/collector.h"
#include "src/feed/source.h"
#include "src/util/executor.h"

namespace artifact_bloom {

// What a bucket and a folder have in common as the source of a feed.
class StoreFeed : public FeedSource {
 public:
  const std::string& name() const final { return name_; }
  StatusOr<SourceScan> List(const std::function<Status(const Digest&)>& take,
                            const std::stop_token& stop) final;
  std::optional<BlobHint> Recognize(const StoreEvent& event) const final;
  StatusOr<std::vector<uint8_t>> Look(std::span<const BlobHint> blobs,
                                      std::span<const std::string> layouts,
                                      const CallLimits& caller) final;

 protected:
  // A key or a file's name is `root` and a path. `bucket` is empty for a folder.
  StoreFeed(std::string bucket, std::string root, size_t connections);

  const std::string& root() const { return root_; }

 private:
  // Returns whether the source is certainly there, and empty.
  virtual StatusOr<bool> Read(Collector& collector) const = 0;
  virtual StatusOr<bool> Holds(const std::string& path, const Digest& digest,
                               const std::stop_token& stop) const = 0;
  // An absence counts only once this has passed.
  virtual Status CheckExists(const std::stop_token& stop) const = 0;

  std::optional<BlobHint> RecognizeKey(std::string_view key) const;
  StatusOr<bool> LookFor(const BlobHint& blob, std::span<const std::string> layouts,
                         const CallLimits& caller) const;

  const std::string bucket_;
  const std::string root_;
  const std::string name_;
  const size_t connections_;
  ThreadPool lookers_;
};

// `address` is a folder or s3://BUCKET/PREFIX. It need not be reachable yet.
StatusOr<std::shared_ptr<FeedSource>> OpenFeedSource(const std::string& address,
                                                     size_t connections);

}  // namespace artifact_bloom
