#include <filesystem>

#include "loader/feeds/store_feed.h"
#include "loader/store/blob_probe.h"
#include "loader/store/folder.h"
#include "loader/store/s3_listing.h"
#include "loader/store/store_path.h"

namespace artifact_bloom {
namespace {

class BucketFeed final : public StoreFeed {
 public:
  BucketFeed(const S3Bucket& bucket, const S3Location& location, size_t connections)
      : StoreFeed(location.bucket, location.Folder(), connections),
        s3_(bucket),
        location_(location),
        probe_(bucket) {}

 private:
  static HttpClient& ThreadsClient() {
    thread_local HttpClient client;
    return client;
  }

  StatusOr<bool> Read(Collector& collector) const override {
    AB_ASSIGN_OR_RETURN(const uint64_t objects, ReadS3(s3_, location_, collector));
    return objects == 0;
  }

  StatusOr<bool> Holds(const std::string& path, const Digest& digest,
                       const std::stop_token& stop) const override {
    return probe_.Holds(root() + path, digest, ThreadsClient(), stop);
  }

  Status CheckExists(const std::stop_token& stop) const override {
    return probe_.CheckExists(ThreadsClient(), stop);
  }

  const S3Bucket s3_;
  const S3Location location_;
  const BlobProbe probe_;
};

class FolderFeed final : public StoreFeed {
 public:
  FolderFeed(const std::filesystem::path& folder, size_t connections)
      : StoreFeed("", (folder / "").lexically_normal(), connections) {}

 private:
  StatusOr<bool> Read(Collector& collector) const override {
    AB_RETURN_IF_ERROR(ReadFolder(root(), collector));
    return false;
  }

  StatusOr<bool> Holds(const std::string& path, const Digest& digest,
                       const std::stop_token& /*stop*/) const override {
    std::error_code error;
    const uintmax_t size = std::filesystem::file_size(root() + path, error);
    if (!error) return size > 0 || IsEmptyBlob(digest);
    if (error == std::errc::no_such_file_or_directory || error == std::errc::not_a_directory ||
        error == std::errc::is_a_directory) {
      return false;
    }
    return Unavailable("cannot read ", root(), path, ": ", error);
  }

  Status CheckExists(const std::stop_token& /*stop*/) const override {
    std::error_code error;
    if (!std::filesystem::is_empty(root(), error) && !error) return OkStatus();
    return Unavailable(root(), " is empty or cannot be read; check the mount");
  }
};

}  // namespace

StatusOr<std::shared_ptr<FeedSource>> OpenFeedSource(const std::string& address,
                                                     size_t connections) {
  if (IsS3Url(address)) {
    AB_ASSIGN_OR_RETURN(const S3Location location, S3Location::Parse(address));
    AB_ASSIGN_OR_RETURN(const S3Bucket bucket, S3Bucket::Open(location.bucket));
    return std::make_shared<BucketFeed>(bucket, location, connections);
  }
  std::error_code error;
  const std::filesystem::path folder = std::filesystem::absolute(address, error);
  if (address.contains("://") || address == "-" || error ||
      std::filesystem::is_regular_file(folder, error))
    return InvalidArgument("the source must be a folder or s3://BUCKET/PREFIX");
  return std::make_shared<FolderFeed>(folder, connections);
}

}  // namespace artifact_bloom
