#include "platform/snapshot_files.h"

#include <fcntl.h>

#include "platform/file.h"

namespace artifact_bloom {
namespace {

class SnapshotFolder final : public SnapshotArchive {
 public:
  explicit SnapshotFolder(std::filesystem::path folder) : folder_(std::move(folder)) {}

  StatusOr<LabelledFilter> Load(const std::string& catalog, uint64_t max_bytes) override {
    return ReadSnapshotFile(folder_ / (catalog + ".abf"), max_bytes);
  }
  Status Save(const std::string& catalog, const LabelledFilter& content) override {
    return WriteSnapshotFile(folder_ / (catalog + ".abf"), content);
  }
  void Forget(const std::string& catalog) override {
    std::error_code ignored;
    std::filesystem::remove(folder_ / (catalog + ".abf"), ignored);
  }

 private:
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

StatusOr<std::unique_ptr<SnapshotArchive>> OpenSnapshotFolder(const std::filesystem::path& folder) {
  std::error_code error;
  std::filesystem::create_directories(folder, error);
  if (error) return FailedPrecondition("cannot create --snapshot-dir ", folder, ": ", error);
  return std::make_unique<SnapshotFolder>(folder);
}

}  // namespace artifact_bloom
