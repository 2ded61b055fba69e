#include <filesystem>

#include "sources/feeds/store_feed.h"
#include "sources/store/blob_probe.h"
#include "sources/store/folder.h"
#include "sources/store/s3_listing.h"
#include "sources/store/store_path.h"

namespace artifact_bloom {
namespace {

class BucketFeed final : public StoreFeed {
 public:
  BucketFeed(const S3Bucket& bucket, const S3Location& location, const StoreSettings& settings)
      : StoreFeed(location.bucket, location.Folder(), settings),
        s3_(bucket),
        location_(location),
        probe_(bucket) {}

 private:
  static HttpClient& ThreadsClient() {
    thread_local HttpClient client;
    return client;
  }

  StatusOr<bool> Read(DigestReceiver& receiver) const override {
    AB_ASSIGN_OR_RETURN(const uint64_t objects, ReadS3(s3_, location_, receiver));
    return objects == 0;
  }

  StatusOr<bool> Holds(const std::string& path, const Digest& digest,
                       const std::stop_token& stop) const override {
    return probe_.Holds(root() + path, digest, ThreadsClient(), stop);
  }

  Status CheckExists(const std::stop_token& stop) const override {
    return probe_.CheckExists(root(), ThreadsClient(), stop);
  }

  const S3Bucket s3_;
  const S3Location location_;
  const BlobProbe probe_;
};

class FolderFeed final : public StoreFeed {
 public:
  FolderFeed(const std::filesystem::path& folder, const StoreSettings& settings)
      : StoreFeed("", (folder / "").lexically_normal(), settings) {}

 private:
  StatusOr<bool> Read(DigestReceiver& receiver) const override {
    AB_RETURN_IF_ERROR(ReadFolder(root(), receiver));
    return false;
  }

  StatusOr<bool> Holds(const std::string& path, const Digest& digest,
                       const std::stop_token& /*stop*/) const override {
    return HoldsOnDisk(root() + path, digest);
  }

  Status CheckExists(const std::stop_token& /*stop*/) const override {
    return CheckMounted(root());
  }
};

}  // namespace

StatusOr<std::shared_ptr<FeedSource>> OpenFeedSource(const StoreSettings& settings) {
  const std::string& address = settings.address;
  AB_RETURN_IF_ERROR(settings.ParseLayouts().status());
  if (IsS3Url(address)) {
    AB_ASSIGN_OR_RETURN(const S3Location location, S3Location::Parse(address));
    AB_ASSIGN_OR_RETURN(const S3Bucket bucket, S3Bucket::Open(location.bucket, settings.s3));
    return std::make_shared<BucketFeed>(bucket, location, settings);
  }
  std::error_code error;
  const std::filesystem::path folder = std::filesystem::absolute(address, error);
  if (address.contains("://") || address == "-" || error ||
      std::filesystem::is_regular_file(folder, error))
    return InvalidArgument("the source must be a folder or s3://BUCKET/PREFIX");
  if (settings.s3 != S3Overrides())
    return InvalidArgument("endpoint, region and profile are for a bucket, not for a folder");
  return std::make_shared<FolderFeed>(folder, settings);
}

}  // namespace artifact_bloom
