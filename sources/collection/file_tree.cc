#include "sources/collection/file_tree.h"

#include <fcntl.h>

#include "platform/file.h"
#include "sources/collection/bucket_fence.h"
#include "sources/collection/folder_fence.h"
#include "sources/store/folder_walk.h"
#include "sources/store/s3_ranges.h"

namespace artifact_bloom {
namespace {

class FolderTree final : public FileTree {
 public:
  FolderTree(const std::string& name, const std::string& address) : FileTree(name, address) {}

  Status List(const Skips& skips, const Visit& visit, const std::stop_token& stop) override {
    if (!address().ends_with('/')) {
      struct stat facts{};
      if (stat(address().c_str(), &facts) != 0) return SystemError("cannot read ", NameOf(""));
      return visit(Describe({address(), &facts, false, false}));
    }
    const auto skips_entry = [&](const std::filesystem::path& path) {
      return skips(path.native().substr(address().size()));
    };
    return WalkFolder(address(), {skips_entry, /*is_unordered=*/true, stop},
                      [&](const FoundFile& found) { return visit(Describe(found)); });
  }

  StatusOr<ByteStream> Read(const std::string& path, size_t first_bytes,
                            const std::stop_token& stop) override {
    constexpr size_t kPieceBytes = 64 << 10;
    // Without O_NONBLOCK, a FIFO that has taken the file's place would never open.
    AB_ASSIGN_OR_RETURN(File opened, File::Open(address() + path, O_RDONLY | O_NONBLOCK));
    return [file = std::make_shared<File>(std::move(opened)), stop,
            size = std::min(first_bytes, kPieceBytes)]() mutable -> StatusOr<std::string> {
      if (stop.stop_requested()) return Cancelled("the listing was stopped");
      std::string piece(std::exchange(size, size_t{kPieceBytes}), '\0');
      AB_ASSIGN_OR_RETURN(const size_t got, file->Read(piece));
      return piece.erase(got);
    };
  }

  StatusOr<std::unique_ptr<Fence>> OpenFence(RunPermit& run, size_t concurrency) override {
    return OpenFolderFence(address(), run, concurrency);
  }

 private:
  TreeFile Describe(const FoundFile& found) const {
    TreeFile file{.path = found.path.native().substr(address().size()),
                  .address = found.path,
                  .is_behind_link = found.is_behind_link};
    if (found.facts == nullptr) {
      file.flaw = FailedPrecondition("it is a link to nothing");
      return file;
    }
    if (!S_ISREG(found.facts->st_mode)) file.flaw = FailedPrecondition("it is not a regular file");
    if (std::error_code ignored; found.is_link || found.is_behind_link)
      file.address = std::filesystem::weakly_canonical(found.path, ignored);
    file.size = found.facts->st_size;
    file.stamp = Cat(found.facts->st_ino, " ", file.size, " ", found.facts->st_mtim.tv_sec, ".",
                     found.facts->st_mtim.tv_nsec);
    return file;
  }
};

class BucketTree final : public FileTree {
 public:
  BucketTree(const std::string& name, const S3Location& location, S3Bucket bucket)
      : FileTree(name, Cat("s3://", location.bucket, "/", location.Folder())),
        bucket_(std::move(bucket), location.Folder()) {}

  Status List(const Skips& skips, const Visit& visit, const std::stop_token& stop) override {
    const auto take = [&](std::span<const S3Object> objects) {
      for (const S3Object& object : objects) {
        if (!object.key.starts_with(bucket_.prefix()) || object.key.ends_with('/')) continue;
        const std::string path = object.key.substr(bucket_.prefix().size());
        if (IsSkipped(path, skips)) continue;
        if (!object.size) return DataLoss("S3 gave no size for ", Quoted(object.key));
        AB_RETURN_IF_ERROR(visit({.path = path,
                                  .address = address() + path,
                                  .size = *object.size,
                                  .stamp = object.etag}));
      }
      return OkStatus();
    };
    // One connection needs no promise from the store about the order of its keys.
    return ListBucket(bucket_.bucket(), bucket_.prefix(), /*connections=*/1, stop, take);
  }

  StatusOr<ByteStream> Read(const std::string& path, size_t first_bytes,
                            const std::stop_token& stop) override {
    return bucket_.Read(path, first_bytes, stop);
  }

  StatusOr<std::unique_ptr<Fence>> OpenFence(RunPermit& run, size_t concurrency) override {
    return OpenBucketFence(bucket_, run, concurrency);
  }

 private:
  // A bucket has no folders to stay out of, so each start of the key is asked about.
  static bool IsSkipped(const std::string& path, const Skips& skips) {
    for (size_t slash = 0; (slash = path.find('/', slash + 1)) != std::string::npos;) {
      if (skips(path.substr(0, slash))) return true;
    }
    return skips(path);
  }

  BucketFolder bucket_;
};

}  // namespace

StatusOr<std::unique_ptr<FileTree>> FileTree::Open(const std::string& source) {
  if (IsS3Url(source)) {
    AB_ASSIGN_OR_RETURN(const S3Location location, S3Location::Parse(source));
    AB_ASSIGN_OR_RETURN(S3Bucket bucket, S3Bucket::Open(location.bucket));
    return std::make_unique<BucketTree>(source, location, std::move(bucket));
  }
  std::error_code error;
  const std::filesystem::file_status kind = std::filesystem::status(source, error);
  if (!error && !is_directory(kind) && !is_regular_file(kind)) {
    return InvalidArgument(
        source, " is neither a folder nor a file, so it could not be read a second time");
  }
  const std::filesystem::path root = error ? "" : std::filesystem::canonical(source, error);
  if (error) return NotFound("cannot open ", source, ": ", error);
  return std::make_unique<FolderTree>(source, is_directory(kind) ? root / "" : root);
}

std::string FileTree::NameOf(std::string_view path) const {
  return Cat(name_, path.empty() || name_.ends_with('/') ? "" : "/", path);
}

}  // namespace artifact_bloom
