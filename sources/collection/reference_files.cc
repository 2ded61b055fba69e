#include "sources/collection/reference_files.h"

#include <fnmatch.h>

#include <algorithm>
#include <atomic>

#include "platform/scratch_database.h"
#include "sources/collection/reference_scan.h"
#include "sources/store/store_path.h"
#include "src/util/executor.h"

namespace artifact_bloom {
namespace {

class ReferenceFileReader {
 public:
  ReferenceFileReader(FileTree& tree, const ReferenceReading& reading, ScratchDatabase files)
      : tree_(tree), reading_(reading), files_(std::move(files)) {}

  // A file that is renamed during a listing may be missed under both names, so the tree is listed
  // until nothing new appears. Among busy uploaders that may never be. After some rounds it is
  // enough that every new file could be read, since a miss needs another rename during each round.
  StatusOr<bool> ReadAll() {
    constexpr int kRoundsWhileBusy = 8;
    constexpr int kMostRounds = 100;
    for (int round = 1; round <= kMostRounds; ++round) {
      const uint64_t read_before = read_count_;
      unread_.reset();
      AB_RETURN_IF_ERROR(tree_.List(std::bind_front(&ReferenceFileReader::IsIgnored, this),
                                    std::bind_front(&ReferenceFileReader::Gather, this),
                                    reading_.stop));
      AB_RETURN_IF_ERROR(ReadGathered());
      const bool is_quiet = read_count_ == read_before && round > 1;
      if (!unread_ && (is_quiet || round >= kRoundsWhileBusy)) return has_references_.load();
    }
    return Unavailable("the files of ", tree_.NameOf(""),
                       " keep changing before they can be read, as ", Quoted(unread_.value_or("")),
                       " did; if it is no manifest, name it with --ignore-references GLOB");
  }

 private:
  bool IsIgnored(const std::string& path) const {
    const std::string name = path.substr(path.rfind('/') + 1);
    return IsCollectorsFile(path) ||
           std::ranges::any_of(reading_.ignored, [&](const std::string& pattern) {
             return fnmatch(pattern.c_str(), path.c_str(), 0) == 0 ||
                    fnmatch(pattern.c_str(), name.c_str(), 0) == 0;
           });
  }

  // A name alone would not do, since a rotation gives it to another manifest.
  static std::string KeyOf(const TreeFile& file) { return Cat(file.path, '\0', file.stamp); }

  Status Gather(const TreeFile& file) {
    constexpr size_t kFilesAtOnce = 1024;
    AB_ASSIGN_OR_RETURN(const bool was_read,
                        files_.HasRow("SELECT 1 FROM read WHERE file = ?", {KeyOf(file)}));
    if (!was_read) gathered_.push_back(file);
    return gathered_.size() < kFilesAtOnce ? OkStatus() : ReadGathered();
  }

  Status ReadGathered() {
    const std::vector<TreeFile> files = std::exchange(gathered_, {});
    std::vector<Status> outcomes(files.size());
    ForEachInParallel(files.size(), reading_.concurrency,
                      [&](size_t i) { outcomes[i] = Read(files[i]); });
    for (size_t i = 0; i < files.size(); ++i) AB_RETURN_IF_ERROR(Record(files[i], outcomes[i]));
    return OkStatus();
  }

  Status Read(const TreeFile& file) {
    AB_RETURN_IF_ERROR(file.flaw);
    Status taken = reading_.note_file(file.address);
    bool is_known = false;
    const auto scan = [&]() -> StatusOr<ScannedText> {
      AB_RETURN_IF_ERROR(taken);
      AB_ASSIGN_OR_RETURN(ByteStream bytes, tree_.Read(file.path, SIZE_MAX, reading_.stop));
      AB_ASSIGN_OR_RETURN(const ByteStream text, DecodeText(std::move(bytes)));
      return ScanForReferences(text, reading_.algorithm, [&](std::span<const Digest> digests) {
        const StatusOr<bool> has_known = reading_.take(digests, /*asks=*/!is_known);
        is_known = is_known || has_known.value_or(false);
        return taken = has_known.status();
      });
    };
    const StatusOr<ScannedText> seen = scan();
    // That is no fault of the file's, and must not pass for its having gone.
    if (!taken.ok()) return Cancelled(taken);
    AB_RETURN_IF_ERROR(seen.ok() ? seen->doubt : seen.status());
    if (seen->is_index && !reading_.follows_indexes) {
      return InvalidArgument(
          "it is an OCI index, whose children name further blobs; reading those "
          "needs --store, without --opaque-blobs");
    }
    if (is_known) has_references_ = true;
    if (is_known || !seen->has_content) return OkStatus();
    return InvalidArgument(
        "it names no digest that the catalog or the store knows, so it may spell "
        "its digests in another way than as ",
        reading_.algorithm.digits(), " hex digits");
  }

  // A file that fails may be one that is just being written. It stops the run if it fails again
  // unchanged.
  Status Record(const TreeFile& file, const Status& outcome) {
    if (absl::IsCancelled(outcome)) return outcome;
    if (outcome.ok()) {
      ++read_count_;
      return files_.Run("INSERT OR IGNORE INTO read VALUES (?)", {KeyOf(file)});
    }
    unread_ = file.path;
    if (absl::IsNotFound(outcome)) return OkStatus();
    AB_ASSIGN_OR_RETURN(const bool has_failed,
                        files_.HasRow("SELECT 1 FROM failed WHERE file = ?", {KeyOf(file)}));
    if (!has_failed) return files_.Run("INSERT INTO failed VALUES (?)", {KeyOf(file)});
    return FailedPrecondition(tree_.NameOf(file.path), ": ", outcome,
                              "; if it is no manifest, name it with --ignore-references GLOB");
  }

  FileTree& tree_;
  const ReferenceReading& reading_;
  ScratchDatabase files_;
  std::vector<TreeFile> gathered_;
  uint64_t read_count_ = 0;
  std::atomic<bool> has_references_ = false;
  // The path of a file that this round has listed and could not read.
  std::optional<std::string> unread_;
};

}  // namespace

StatusOr<bool> ReadReferenceFiles(FileTree& tree, const ReferenceReading& reading) {
  AB_ASSIGN_OR_RETURN(
      ScratchDatabase files,
      ScratchDatabase::Create("CREATE TABLE read (file PRIMARY KEY) WITHOUT ROWID;"
                              "CREATE TABLE failed (file PRIMARY KEY) WITHOUT ROWID"));
  return ReferenceFileReader(tree, reading, std::move(files)).ReadAll();
}

}  // namespace artifact_bloom
