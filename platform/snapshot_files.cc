#include "platform/snapshot_files.h"

#include <fcntl.h>

#include "platform/distinct_digests.h"
#include "platform/file.h"
#include "platform/mapped_file.h"

namespace artifact_bloom {
namespace {

// A server's own files are only caches, and one that a power cut tears fails its checksum. Syncing
// would delay the use of a file of gigabytes, and the start of a server with thousands of catalogs.
constexpr bool kIsDurable = false;

StatusOr<std::shared_ptr<const DigestFile>> OpenMapped(const File& file) {
  AB_ASSIGN_OR_RETURN(std::unique_ptr<FileBytes> bytes, MapFile(file));
  return DigestFile::Open(std::move(bytes));
}

class DraftOnDisk final : public DigestFileDraft {
 public:
  // With a `sorter`, the digests may come in any order.
  DraftOnDisk(std::unique_ptr<PendingFile> pending, const DigestFileLabel& label,
              std::unique_ptr<DistinctDigests> sorter)
      : pending_(std::move(pending)),
        encoder_(label, NewRandomId(),
                 [this](std::string_view bytes) { return pending_->Write(bytes); }),
        sorter_(std::move(sorter)) {}

  Status Add(std::span<const Digest> digests) override {
    if (sorter_ == nullptr) return encoder_.Add(digests);
    for (const Digest& digest : digests) AB_RETURN_IF_ERROR(sorter_->Add(digest));
    return OkStatus();
  }

  StatusOr<std::shared_ptr<const DigestFile>> Finish(const std::stop_token& stop) override {
    if (const auto sorter = std::move(sorter_)) {
      AB_RETURN_IF_ERROR(sorter->ForEach([&](std::span<const Digest> batch) {
        return stop.stop_requested() ? Cancelled("the server is stopping") : encoder_.Add(batch);
      }));
    }
    AB_RETURN_IF_ERROR(encoder_.Finish());
    AB_RETURN_IF_ERROR(pending_->Commit(kIsDurable));
    return OpenMapped(pending_->file());
  }

 private:
  const std::unique_ptr<PendingFile> pending_;
  DigestFileEncoder encoder_;
  std::unique_ptr<DistinctDigests> sorter_;
};

class SnapshotFolder final : public SnapshotArchive {
 public:
  explicit SnapshotFolder(std::filesystem::path folder) : folder_(std::move(folder)) {}

  StatusOr<LabelledFilter> LoadFilter(const std::string& catalog, uint64_t max_bytes) override {
    return ReadSnapshotFile(FilterPath(catalog), max_bytes);
  }

  StatusOr<std::shared_ptr<const DigestFile>> OpenDigests(const std::string& catalog) override {
    return OpenDigestFile(DigestsPath(catalog));
  }

  // ReplaceFile would list the folder, which takes too long when there are many catalogs.
  Status SaveFilter(const std::string& catalog, const LabelledFilter& content) override {
    AB_ASSIGN_OR_RETURN(const auto pending, PendingFile::Create(FilterPath(catalog)));
    AB_RETURN_IF_ERROR(pending->Write(AsText(EncodeFileHeader(content))));
    AB_RETURN_IF_ERROR(pending->Write(AsText(content.filter->payload())));
    return pending->Commit(kIsDurable);
  }

  StatusOr<std::unique_ptr<DigestFileDraft>> BeginDigests(const std::string& catalog,
                                                          const DigestFileLabel& label,
                                                          bool is_sorted) override {
    AB_ASSIGN_OR_RETURN(auto pending, PendingFile::Create(DigestsPath(catalog)));
    // 8 MiB. The runs go beside the file, since TMPDIR may be in memory.
    constexpr size_t kRunDigests = 1 << 18;
    return std::make_unique<DraftOnDisk>(
        std::move(pending), label,
        is_sorted ? nullptr : std::make_unique<DistinctDigests>(kRunDigests, folder_));
  }

  void Forget(const std::string& catalog) override {
    std::error_code ignored;
    std::filesystem::remove(DigestsPath(catalog), ignored);
    std::filesystem::remove(FilterPath(catalog), ignored);
  }

 private:
  std::filesystem::path FilterPath(const std::string& catalog) const {
    return folder_ / (catalog + ".abf");
  }
  std::filesystem::path DigestsPath(const std::string& catalog) const {
    return folder_ / (catalog + ".abd");
  }

  const std::filesystem::path folder_;
};

}  // namespace

StatusOr<LabelledFilter> ReadSnapshotFile(const std::filesystem::path& path, uint64_t max_bytes) {
  AB_ASSIGN_OR_RETURN(const File file, File::Open(path, O_RDONLY | O_NONBLOCK));
  const StatusOr<uint64_t> size = file.Size();
  if (!size.ok()) return WithContext(size.status(), path);
  auto content =
      DecodeFile(*size, [&](std::span<uint8_t> part) { return file.ReadExactly(part); }, max_bytes);
  if (!content.ok()) return WithContext(content.status(), path);
  return content;
}

Status WriteSnapshotFile(const std::filesystem::path& path, const LabelledFilter& content) {
  return ReplaceFile(path, {AsText(EncodeFileHeader(content)), AsText(content.filter->payload())});
}

StatusOr<std::shared_ptr<const DigestFile>> OpenDigestFile(const std::filesystem::path& path) {
  AB_ASSIGN_OR_RETURN(const File file, File::Open(path, O_RDONLY | O_NONBLOCK));
  auto opened = OpenMapped(file);
  if (!opened.ok()) return WithContext(opened.status(), path);
  return opened;
}

StatusOr<std::unique_ptr<SnapshotArchive>> OpenSnapshotFolder(const std::filesystem::path& folder) {
  std::error_code error;
  std::filesystem::create_directories(folder, error);
  if (error) return FailedPrecondition("cannot create --snapshot-dir ", folder, ": ", error);
  PendingFile::RemoveAbandoned(folder);
  return std::make_unique<SnapshotFolder>(folder);
}

}  // namespace artifact_bloom
