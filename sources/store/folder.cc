#include "sources/store/folder.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <vector>

#include "platform/content_hash.h"
#include "platform/file.h"
#include "sources/store/folder_walk.h"
#include "sources/store/store_path.h"
#include "src/util/executor.h"

namespace artifact_bloom {
namespace {

namespace fs = std::filesystem;

// Gives `visit` each regular file and each link to nothing, with what would keep it from being a
// blob.
Status WalkStore(const fs::path& root, const SourceOptions& options,
                 const std::function<Status(const fs::path& path, const Status& flaw)>& visit) {
  const auto skips = [](const fs::path& path) {
    return IsFolderOfCopies(path.filename().native()) || IsCollectorsFile(path.native());
  };
  return WalkFolder(root, {skips, options.is_unordered, options.stop}, [&](const FoundFile& file) {
    if (file.facts == nullptr) return visit(file.path, NotFound("it is a link to nothing"));
    if (!S_ISREG(file.facts->st_mode)) return OkStatus();
    return visit(file.path, file.facts->st_size == 0 ? EmptyFile() : OkStatus());
  });
}

StatusOr<Digest> HashFile(Algorithm algorithm, const fs::path& path, std::span<char> buffer) {
  AB_ASSIGN_OR_RETURN(const File file, File::Open(path, O_RDONLY));
  return HashContent(algorithm, [&]() -> StatusOr<std::string_view> {
    const StatusOr<size_t> size = file.Read(buffer);
    if (!size.ok()) return WithContext(size.status(), path);
    return std::string_view(buffer.data(), *size);
  });
}

Status HashBatch(const std::vector<fs::path>& paths, DigestReceiver& receiver) {
  std::vector<StatusOr<Digest>> digests(paths.size());
  ForEachInParallel(paths.size(), AvailableCores(), [&](size_t i) {
    thread_local std::vector<char> buffer(256 << 10);
    digests[i] = HashFile(receiver.algorithm(), paths[i], buffer);
  });
  for (size_t i = 0; i < paths.size(); ++i) {
    AB_RETURN_IF_ERROR(receiver.Take(
        digests[i],
        digests[i].ok() ? Cat(receiver.algorithm().Hex(*digests[i]), "  ", paths[i]) : ""));
  }
  return OkStatus();
}

}  // namespace

Status ReadFolder(const fs::path& folder, DigestReceiver& receiver) {
  // The rules look at folders' names, which may lie above the one that was given.
  std::error_code ignored;
  const fs::path base = fs::current_path(ignored);
  StoreReader store(receiver, (base / folder / "").lexically_normal());
  const auto read = [&](const fs::path& path, const Status& flaw) {
    return store.Read((base / path).lexically_normal().native(), flaw, path.native());
  };
  AB_RETURN_IF_ERROR(WalkStore(folder, receiver.options(), read));
  return store.Finish();
}

Status HashFiles(const fs::path& root, DigestReceiver& receiver) {
  std::error_code error;
  if (!fs::is_directory(root, error)) {
    return error ? NotFound("cannot open ", root, ": ", error) : HashBatch({root}, receiver);
  }
  constexpr size_t kFilesPerBatch = 1024;
  std::vector<fs::path> batch;
  const auto gather = [&](const fs::path& path, const Status& /*flaw*/) {
    batch.push_back(path);
    return batch.size() < kFilesPerBatch ? OkStatus()
                                         : HashBatch(std::exchange(batch, {}), receiver);
  };
  AB_RETURN_IF_ERROR(WalkStore(root, receiver.options(), gather));
  return HashBatch(batch, receiver);
}

}  // namespace artifact_bloom
