#include "sources/collection/folder_fence.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "platform/file.h"
#include "sources/store/store_path.h"
#include "src/digest/digest.h"
#include "src/util/executor.h"

namespace artifact_bloom {
namespace {

File OpenFolderIn(const File& parent, const std::string& name) {
  return File(
      openat(parent.descriptor(), name.c_str(), O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC));
}

// False only if it is certain that there is none.
bool MayHaveEntry(const File& folder, std::string_view name) {
  struct stat facts{};
  return fstatat(folder.descriptor(), std::string(name).c_str(), &facts, AT_SYMLINK_NOFOLLOW) ==
             0 ||
         errno != ENOENT;
}

// Its run may still be renaming blobs into it. Only the rmdir that succeeds shuts that run out.
Status RemoveRunFolder(const std::filesystem::path& folder) {
  while (rmdir(folder.c_str()) != 0 && errno != ENOENT) {
    if (errno != ENOTEMPTY && errno != EEXIST) return SystemError("cannot remove ", folder);
    std::error_code error;
    for (std::filesystem::directory_iterator entry(folder, error), end; !error && entry != end;
         entry.increment(error)) {
      if (unlink(entry->path().c_str()) != 0 && errno != ENOENT)
        return SystemError("cannot remove ", entry->path());
    }
    if (error && error != std::errc::no_such_file_or_directory)
      return FailedPrecondition("cannot read folder ", folder, ": ", error);
  }
  return OkStatus();
}

class FolderFence final : public Fence {
 public:
  FolderFence(std::filesystem::path path, File root, RunPermit& run, size_t concurrency)
      : path_(std::move(path)), root_(std::move(root)), run_(run), concurrency_(concurrency) {}
  ~FolderFence() override {
    if (own_.is_open()) RemoveRunFolder(path_ / own_name_).IgnoreError();
  }

  StatusOr<std::optional<std::string>> ReadMarker() override {
    const std::string name(kMarkerName);
    const File file(openat(root_.descriptor(), name.c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC));
    if (!file.is_open() && errno == ENOENT) return std::nullopt;
    if (!file.is_open()) return SystemError("cannot open ", path_ / name);
    std::string content(kLargestMarker, '\0');
    const StatusOr<size_t> size = file.Read(content);
    AB_RETURN_IF_ERROR(WithContext(size.status(), path_ / name));
    return content.erase(*size);
  }

  StatusOr<std::string> ShutOutEarlierRuns(bool /*has_unknown_predecessor*/) override {
    std::vector<std::filesystem::path> earlier;
    std::error_code error;
    for (std::filesystem::directory_iterator entry(path_, error), end; !error && entry != end;
         entry.increment(error)) {
      if (entry->path().filename().native().starts_with(kRunFolderPrefix))
        earlier.push_back(entry->path());
    }
    if (error) return FailedPrecondition("cannot read folder ", path_, ": ", error);
    // If this run was frozen and has a successor by now, the folder of that must stay.
    AB_RETURN_IF_ERROR(run_.Renew());
    for (const std::filesystem::path& folder : earlier) AB_RETURN_IF_ERROR(RemoveRunFolder(folder));
    // This is the only place that makes it. The run claims nothing before it has asked the server
    // again, so a successor that follows a claim finds the folder.
    if (mkdirat(root_.descriptor(), own_name_.c_str(), ACCESSPERMS) == 0)
      own_ = OpenFolderIn(root_, own_name_);
    if (!own_.is_open()) return SystemError("cannot make a folder in ", path_);
    return "";
  }

  Status WriteMarker(const std::string& content) override {
    const std::string name(kMarkerName);
    const File file(
        openat(own_.descriptor(), "marker", O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, DEFFILEMODE));
    if (!file.is_open()) return SystemError("cannot write ", path_ / name);
    AB_RETURN_IF_ERROR(WithContext(file.Write(content), path_ / name));
    const bool is_written =
        fsync(file.descriptor()) == 0 &&
        renameat(own_.descriptor(), "marker", root_.descriptor(), name.c_str()) == 0 &&
        fsync(root_.descriptor()) == 0;
    return is_written ? OkStatus() : SystemError("cannot write ", path_ / name);
  }

  StatusOr<std::vector<Status>> Delete(std::span<const std::string> paths) override {
    std::vector<Status> outcomes(paths.size());
    ForEachInParallel(paths.size(), concurrency_, [&](size_t i) {
      outcomes[i] = run_.CheckMayDelete();
      if (outcomes[i].ok()) outcomes[i] = DeleteBelow(root_, paths[i], Cat(i));
    });
    return outcomes;
  }

 private:
  // `slot` is the blob's name while it is in the run's folder. It matches no layout.
  Status DeleteBelow(const File& folder, const std::string& path, const std::string& slot) const {
    if (const size_t slash = path.find('/'); slash != std::string::npos) {
      const File next = OpenFolderIn(folder, path.substr(0, slash));
      if (!next.is_open())
        return errno == ENOENT ? OkStatus() : SystemError("cannot enter its folder");
      if (MayHaveEntry(next, kMarkerName)) return FailedPrecondition("its folder is another store");
      AB_RETURN_IF_ERROR(DeleteBelow(next, path.substr(slash + 1), slot));
      // A folder that is named after the blob, as in a registry, goes too if it is empty.
      if (const std::string name = path.substr(0, slash); DigestFromHex(name))
        unlinkat(folder.descriptor(), name.c_str(), AT_REMOVEDIR);
      return OkStatus();
    }
    if (renameat(folder.descriptor(), path.c_str(), own_.descriptor(), slot.c_str()) == 0) {
      const bool is_gone = unlinkat(own_.descriptor(), slot.c_str(), 0) == 0 || errno == ENOENT;
      return is_gone ? OkStatus() : SystemError("cannot unlink it");
    }
    if (errno == EXDEV) {
      return FailedPrecondition(
          "it is on another file system than the store's root; collect each "
          "file system as a store of its own");
    }
    if (errno != ENOENT) return SystemError("cannot move it");
    return MayHaveEntry(folder, path) ? Aborted("a later run has shut this one out") : OkStatus();
  }

  const std::filesystem::path path_;
  const File root_;
  RunPermit& run_;
  const size_t concurrency_;
  const std::string own_name_ = Cat(kRunFolderPrefix, ToHex(run_.id()));
  // The run's folder, once it is made.
  File own_;
};

}  // namespace

StatusOr<std::unique_ptr<Fence>> OpenFolderFence(const std::filesystem::path& store, RunPermit& run,
                                                 size_t concurrency) {
  AB_ASSIGN_OR_RETURN(File root, File::Open(store, O_RDONLY | O_DIRECTORY));
  return std::make_unique<FolderFence>(store, std::move(root), run, concurrency);
}

}  // namespace artifact_bloom
