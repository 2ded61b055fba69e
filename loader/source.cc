#include "loader/source.h"

#include <fcntl.h>
#include <unistd.h>

#include "loader/listing/listing.h"
#include "loader/store/folder.h"
#include "loader/store/s3_listing.h"
#include "platform/file.h"

namespace artifact_bloom {
namespace {

Status ReadListingFile(const std::string& source, const SourceSink& sink, Collector& collector) {
  AB_ASSIGN_OR_RETURN(File file,
                      source == "-" ? File(dup(STDIN_FILENO)) : File::Open(source, O_RDONLY));
  const auto total = static_cast<double>(file.Size().value_or(0));
  double done = 0;
  const auto read = [&](std::span<char> buffer) {
    StatusOr<size_t> size = file.Read(buffer);
    done += static_cast<double>(size.value_or(0));
    if (total > 0) sink.on_progress(done / total);
    return size;
  };
  return ReadListing(read, collector);
}

}  // namespace

Status ReadSource(const std::string& source, const SourceOptions& options, const SourceSink& sink) {
  const bool is_stdin = source == "-";
  const bool is_s3 = StartsWithIgnoringCase(source, "s3://");
  std::error_code ignored;
  const bool is_folder = !is_stdin && std::filesystem::is_directory(source, ignored);
  if ((is_s3 || is_folder || options.hash) &&
      (options.format != "auto" || !options.column.empty())) {
    return InvalidArgument("--format and --column are for listings, not for folders, S3 or --hash");
  }
  if (options.hash && (is_s3 || is_stdin))
    return InvalidArgument("--hash needs a folder or a file");

  Collector collector(is_stdin ? "standard input" : source, options, sink);
  const auto read = [&] {
    if (is_s3) return ReadS3(source, collector);
    if (options.hash) return HashFiles(source, collector);
    return is_folder ? ReadFolder(source, collector) : ReadListingFile(source, sink, collector);
  };
  AB_RETURN_IF_ERROR(read());
  sink.on_passed_over(collector.passed_over());
  return OkStatus();
}

}  // namespace artifact_bloom
