#include "sources/store/s3_listing.h"

#include "sources/store/s3_ranges.h"
#include "sources/store/store_path.h"

namespace artifact_bloom {

StatusOr<uint64_t> ReadS3(const S3Bucket& bucket, const S3Location& location,
                          DigestReceiver& receiver) {
  const std::string root = location.Folder();
  StoreReader store(receiver, root);
  uint64_t count = 0;
  Status taken;
  const auto take = [&](std::span<const S3Object> objects) {
    for (const auto& [key, size, etag] : objects) {
      if (key.ends_with('/') || IsCollectorsFile(key) || !taken.ok()) continue;
      ++count;
      if (IsBelowFolderOfCopies(std::string_view(key).substr(std::min(root.size(), key.size()))))
        continue;
      taken = store.Read(key, size == 0 ? EmptyFile() : OkStatus(),
                         Cat("s3://", location.bucket, "/", key));
    }
    return taken;
  };
  const SourceOptions& options = receiver.options();
  const Status listed = ListBucket(bucket, root, options.connections, options.stop, take);
  AB_RETURN_IF_ERROR(taken.ok() ? receiver.Refuse(listed) : taken);
  AB_RETURN_IF_ERROR(store.Finish());
  return count;
}

}  // namespace artifact_bloom
