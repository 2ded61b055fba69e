#include "sources/store/folder.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>
#include <atomic>
#include <thread>
#include <vector>

#include "platform/file.h"
#include "sources/store/store_path.h"
#include "src/util/executor.h"

namespace artifact_bloom {
namespace {

namespace fs = std::filesystem;

// Gets each regular file and each link to nothing, with what would keep it from being a blob.
using FileVisitor = std::function<Status(const fs::path& path, const Status& flaw)>;

class Walker {
 public:
  Walker(const SourceOptions& options, FileVisitor visit)
      : options_(options), visit_(std::move(visit)) {}

  Status WalkFrom(const fs::path& root) {
    const auto before = IdentityOf(root);
    AB_RETURN_IF_ERROR(Walk(root));
    // What was to come has then seemed deleted.
    if (IdentityOf(root) == before) return OkStatus();
    return Unavailable("folder ", root, " was unmounted or replaced while it was read");
  }

 private:
  static std::pair<dev_t, ino_t> IdentityOf(const fs::path& folder) {
    struct stat facts{};
    stat(folder.c_str(), &facts);
    return {facts.st_dev, facts.st_ino};
  }

  Status Walk(const fs::path& folder) {
    constexpr size_t kMostUnordered = 4096;
    const auto identity = IdentityOf(folder);
    if (std::ranges::count(ancestors_, identity) > 0) return OkStatus();
    std::error_code error;
    fs::directory_iterator entry(folder, error);
    // A store deletes folders while it runs.
    if (error == std::errc::no_such_file_or_directory && !ancestors_.empty()) return OkStatus();

    ancestors_.push_back(identity);
    std::vector<fs::directory_entry> entries;
    for (; !error && entry != fs::directory_iterator(); entry.increment(error)) {
      entries.push_back(*entry);
      if (options_.is_unordered && entries.size() == kMostUnordered)
        AB_RETURN_IF_ERROR(Visit(std::exchange(entries, {})));
    }
    if (error) return FailedPrecondition("cannot read folder ", folder, ": ", error);
    AB_RETURN_IF_ERROR(Visit(std::move(entries)));
    ancestors_.pop_back();
    return OkStatus();
  }

  Status Visit(std::vector<fs::directory_entry> entries) {
    if (options_.stop.stop_requested()) return Cancelled("the listing was stopped");
    std::ranges::sort(entries, {},
                      [](const auto& entry) -> auto& { return entry.path().native(); });
    for (const fs::directory_entry& entry : entries) {
      // Before the stat, which would mount a snapshot.
      if (IsFolderOfCopies(entry.path().filename().native())) continue;
      struct stat facts{};
      if (stat(entry.path().c_str(), &facts) == 0) {
        if (S_ISDIR(facts.st_mode)) AB_RETURN_IF_ERROR(Walk(entry.path()));
        if (S_ISREG(facts.st_mode))
          AB_RETURN_IF_ERROR(visit_(entry.path(), facts.st_size == 0 ? EmptyFile() : OkStatus()));
      } else if (errno != ENOENT && errno != ENOTDIR) {
        return SystemError("cannot read ", entry.path());
      } else if (std::error_code ignored; fs::is_symlink(entry.path(), ignored)) {
        // Without a link, it was deleted a moment ago.
        AB_RETURN_IF_ERROR(visit_(entry.path(), NotFound("it is a link to nothing")));
      }
    }
    return OkStatus();
  }

  const SourceOptions& options_;
  const FileVisitor visit_;
  std::vector<std::pair<dev_t, ino_t>> ancestors_;
};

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

Status HashBatch(const std::vector<fs::path>& paths, DigestReceiver& receiver) {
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
        receiver.Take(digests[i], digests[i].ok() ? Cat(digests[i]->Hex(), "  ", paths[i]) : ""));
  }
  return OkStatus();
}

}  // namespace

Status ReadFolder(const fs::path& folder, DigestReceiver& receiver) {
  // The rules look at folders' names, which may lie above the one that was given.
  std::error_code ignored;
  const fs::path base = fs::current_path(ignored);
  StoreReader store(receiver, (base / folder / "").lexically_normal());
  Walker walker(receiver.options(), [&](const fs::path& path, const Status& flaw) {
    return store.Read((base / path).lexically_normal().native(), flaw, path.native());
  });
  AB_RETURN_IF_ERROR(walker.WalkFrom(folder));
  return store.Finish();
}

Status HashFiles(const fs::path& root, DigestReceiver& receiver) {
  std::error_code error;
  if (!fs::is_directory(root, error)) {
    return error ? NotFound("cannot open ", root, ": ", error) : HashBatch({root}, receiver);
  }
  constexpr size_t kFilesPerBatch = 1024;
  std::vector<fs::path> batch;
  Walker walker(receiver.options(), [&](const fs::path& path, const Status& /*flaw*/) {
    batch.push_back(path);
    return batch.size() < kFilesPerBatch ? OkStatus()
                                         : HashBatch(std::exchange(batch, {}), receiver);
  });
  AB_RETURN_IF_ERROR(walker.WalkFrom(root));
  return HashBatch(batch, receiver);
}

}  // namespace artifact_bloom
