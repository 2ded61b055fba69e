#include "loader/store/folder.h"

#include <fcntl.h>

#include <algorithm>
#include <atomic>
#include <thread>
#include <vector>

#include "loader/store/store_path.h"
#include "platform/file.h"
#include "src/util/executor.h"

namespace artifact_bloom {
namespace {

namespace fs = std::filesystem;

// Gets each regular file, and each link to nothing with `is_broken`.
using FileVisitor = std::function<Status(const fs::path& path, bool is_broken)>;

Status Walk(const fs::path& folder, std::vector<fs::path> ancestors, const FileVisitor& visit) {
  std::error_code error;
  const fs::path real = fs::canonical(folder, error);
  if (std::ranges::find(ancestors, real) != ancestors.end()) return OkStatus();
  ancestors.push_back(real);
  std::vector<fs::directory_entry> entries;
  for (fs::directory_iterator entry(folder, error), end; !error && entry != end;
       entry.increment(error)) {
    entries.push_back(*entry);
  }
  if (error) return FailedPrecondition("cannot read folder ", folder, ": ", error);
  std::ranges::sort(entries, {}, [](const auto& entry) -> auto& { return entry.path().native(); });
  for (const fs::directory_entry& entry : entries) {
    const fs::file_type type = entry.status(error).type();
    if (type == fs::file_type::directory) {
      AB_RETURN_IF_ERROR(Walk(entry.path(), ancestors, visit));
    } else if (type == fs::file_type::regular) {
      AB_RETURN_IF_ERROR(visit(entry.path(), false));
    } else if (type == fs::file_type::not_found) {
      // Without a link, it was deleted a moment ago.
      if (fs::is_symlink(entry.path(), error)) AB_RETURN_IF_ERROR(visit(entry.path(), true));
    } else if (error) {
      return FailedPrecondition("cannot read ", entry.path(), ": ", error);
    }
  }
  return OkStatus();
}

StatusOr<Digest> HashFile(const fs::path& path, std::span<char> buffer) {
  AB_ASSIGN_OR_RETURN(const File file, File::Open(path, O_RDONLY));
  Sha256 hash;
  while (true) {
    const StatusOr<size_t> size = file.Read(buffer);
    if (!size.ok()) return WithContext(size.status(), path);
    if (*size == 0) return hash.Finish();
    hash.Update({buffer.data(), *size});
  }
}

Status HashBatch(const std::vector<fs::path>& paths, Collector& collector) {
  std::vector<StatusOr<Digest>> digests(paths.size());
  std::atomic<size_t> next = 0;
  std::vector<std::jthread> workers(std::min(AvailableCores(), paths.size()));
  for (std::jthread& worker : workers) {
    worker = std::jthread([&] {
      std::vector<char> buffer(256 << 10);
      for (size_t i = 0; (i = next++) < paths.size();) digests[i] = HashFile(paths[i], buffer);
    });
  }
  workers.clear();
  for (size_t i = 0; i < paths.size(); ++i) {
    AB_RETURN_IF_ERROR(
        collector.Take(digests[i], digests[i].ok() ? Cat(digests[i]->Hex(), "  ", paths[i]) : ""));
  }
  return OkStatus();
}

}  // namespace

Status ReadFolder(const fs::path& folder, Collector& collector) {
  StoreReader store(collector);
  // The rules look at folders' names, which may lie above the one that was given.
  std::error_code ignored;
  const fs::path base = fs::current_path(ignored);
  AB_RETURN_IF_ERROR(Walk(folder, {}, [&](const fs::path& path, bool is_broken) {
    Status flaw = is_broken ? NotFound("it is a link to nothing") : OkStatus();
    if (fs::file_size(path, ignored) == 0) flaw = EmptyFile();
    return store.Read((base / path).lexically_normal().native(), flaw, path.native());
  }));
  AB_RETURN_IF_ERROR(store.Finish());
  if (!collector.passed_over().empty() && collector.found() == 0) {
    return collector.Refuse(InvalidArgument(
        "no file's path gives a digest as in an OCI layout, a registry, a Bazel cache, Git LFS or "
        "Pulp; use --hash to hash the files' contents"));
  }
  return OkStatus();
}

Status HashFiles(const fs::path& root, Collector& collector) {
  std::error_code error;
  if (!fs::is_directory(root, error)) {
    return error ? NotFound("cannot open ", root, ": ", error) : HashBatch({root}, collector);
  }
  constexpr size_t kFilesPerBatch = 1024;
  std::vector<fs::path> batch;
  AB_RETURN_IF_ERROR(Walk(root, {}, [&](const fs::path& path, bool /*is_broken*/) {
    batch.push_back(path);
    return batch.size() < kFilesPerBatch ? OkStatus()
                                         : HashBatch(std::exchange(batch, {}), collector);
  }));
  return HashBatch(batch, collector);
}

}  // namespace artifact_bloom
