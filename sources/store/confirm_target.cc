#include "sources/store/confirm_target.h"

#include "platform/http_client.h"

namespace artifact_bloom {

StatusOr<ConfirmTarget> ConfirmTarget::Parse(std::string_view url) {
  ConfirmTarget target{.probe = BlobProbe()};
  std::string pattern(url);
  if (url.starts_with("s3://")) {
    AB_ASSIGN_OR_RETURN(const S3Location location, S3Location::Parse(url));
    AB_ASSIGN_OR_RETURN(S3Bucket bucket, S3Bucket::Open(location.bucket));
    target.probe = BlobProbe(std::move(bucket));
    pattern = location.key;
  } else if (url.starts_with("file://")) {
    if (!url.starts_with("file:///"))
      return InvalidArgument("a path must be absolute, as in file:///srv/blobs/{hex}");
    pattern = PercentDecode(pattern.substr(pattern.find('/') + 2));
  } else if (!url.starts_with("http://") && !url.starts_with("https://")) {
    return InvalidArgument("it must start with http://, https://, s3:// or file://");
  } else if (url.substr(0, url.rfind('}')).contains('#')) {
    return InvalidArgument("what follows a # is never sent; write it as %23");
  }
  AB_ASSIGN_OR_RETURN(target.address, DigestTemplate::Parse(pattern));
  return target;
}

}  // namespace artifact_bloom
