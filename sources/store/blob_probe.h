#pragma once

#include <filesystem>
#include <optional>

#include "sources/store/s3_bucket.h"
#include "src/digest/digest.h"

namespace artifact_bloom {

// Whether a regular file is at `path`, and is not empty unless `digest` is that of the empty blob.
StatusOr<bool> HoldsOnDisk(const std::string& path, const Digest& digest);
// Fails if the folder is empty, as an unmounted one is. A missing file counts as absent only if
// this succeeds.
Status CheckMounted(const std::filesystem::path& folder);

// Asks a store with HEAD whether it holds a blob. Thread-safe.
class BlobProbe {
 public:
  // The `address` of a blob is a key of `bucket`. Without a bucket, it is a URL or an absolute
  // path.
  explicit BlobProbe(std::optional<S3Bucket> bucket = std::nullopt) : bucket_(std::move(bucket)) {}

  // Gives false only for a 404 or an empty file. If the answer is uncertain, it fails with
  // UNAVAILABLE.
  StatusOr<bool> Holds(const std::string& address, const Digest& digest, HttpClient& client,
                       const std::stop_token& stop) const;

  // Fails if the bucket is missing, for which S3 answers 404 too. A missing key counts as absent
  // only if this succeeds. It lists below `prefix`, since a bucket's policy may allow nothing else.
  Status CheckExists(const std::string& prefix, HttpClient& client,
                     const std::stop_token& stop) const;

 private:
  std::string Advice(const HttpResponse& response) const;

  std::optional<S3Bucket> bucket_;
};

}  // namespace artifact_bloom
