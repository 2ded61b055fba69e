#include "sources/source.h"

#include <fcntl.h>
#include <unistd.h>

#include "platform/content_hash.h"
#include "platform/file.h"
#include "sources/listing/listing.h"
#include "sources/store/folder.h"
#include "sources/store/s3_listing.h"

namespace artifact_bloom {
namespace {

Status ReadListingFile(const std::string& source, const SourceSink& sink,
                       DigestReceiver& receiver) {
  AB_ASSIGN_OR_RETURN(File file,
                      source == "-" ? File(dup(STDIN_FILENO)) : File::Open(source, O_RDONLY));
  const auto total = static_cast<double>(file.Size().value_or(0));
  double done = 0;
  const auto read = [&]() -> StatusOr<std::string> {
    std::string piece(64 << 10, '\0');
    AB_ASSIGN_OR_RETURN(const size_t size, file.Read(piece));
    done += static_cast<double>(size);
    if (total > 0) sink.on_progress(done / total);
    return piece.erase(size);
  };
  return ReadListing(read, receiver);
}

Status ReadStore(const std::string& source, DigestReceiver& receiver) {
  if (IsS3Url(source)) {
    AB_ASSIGN_OR_RETURN(const S3Location location, S3Location::Parse(source));
    AB_ASSIGN_OR_RETURN(const S3Bucket bucket, S3Bucket::Open(location.bucket));
    AB_RETURN_IF_ERROR(ReadS3(bucket, location, receiver).status());
  } else {
    AB_RETURN_IF_ERROR(ReadFolder(source, receiver));
  }
  if (receiver.passed_over().empty() || receiver.found() > 0) return OkStatus();
  const std::string unmatched = receiver.unmatched().Describe();
  return receiver.Refuse(InvalidArgument(
      IsS3Url(source) ? "no key" : "no file's path",
      receiver.options().layouts.empty()
          ? " gives a digest as in an OCI layout, a registry, a Bazel cache, Git LFS or Pulp"
          : " matches a --layout, which is a path below the source",
      unmatched.empty() ? "" : "; ", unmatched,
      IsS3Url(source) || !unmatched.empty() ? "" : "; use --hash to hash the files' contents"));
}

}  // namespace

Status ReadSource(const std::string& source, const SourceOptions& options, const SourceSink& sink) {
  const bool is_stdin = source == "-";
  const bool is_s3 = IsS3Url(source);
  std::error_code ignored;
  const bool is_folder = !is_stdin && std::filesystem::is_directory(source, ignored);
  if ((is_s3 || is_folder || options.hash) &&
      (options.format != "auto" || !options.column.empty())) {
    return InvalidArgument("--format and --column are for listings, not for folders, S3 or --hash");
  }
  if (options.hash && !options.layouts.empty())
    return InvalidArgument("--layout takes digests from paths, and --hash from contents; give one");
  if (options.hash && (is_s3 || is_stdin))
    return InvalidArgument("--hash needs a folder or a file");
  if (options.hash) AB_RETURN_IF_ERROR(CheckCanHash(options.layouts.algorithm()));

  DigestReceiver receiver(is_stdin ? "standard input" : source, options, sink);
  const auto read = [&] {
    if (options.hash) return HashFiles(source, receiver);
    return is_s3 || is_folder ? ReadStore(source, receiver)
                              : ReadListingFile(source, sink, receiver);
  };
  AB_RETURN_IF_ERROR(read());
  sink.on_passed_over(receiver.passed_over());
  sink.on_unmatched(receiver.unmatched());
  return OkStatus();
}

}  // namespace artifact_bloom
