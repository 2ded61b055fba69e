#pragma once

#include <algorithm>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "sources/digest_receiver.h"

namespace artifact_bloom {

// Undoes the backslashes of Windows, and the escaped slashes of S3 Inventory.
std::string WithPlainSlashes(std::string_view path);

// What a path is in an OCI layout, a Docker registry, Quay, a Bazel or bazel-remote cache, or Git
// LFS or Pulp storage.
struct StorePath {
  enum class Kind : uint8_t {
    kOther,  // Even if its name looks like a digest.
    kActionKey,
    kBazelContent,
    kLfsContent,  // XX/YY/HEX, under no folder that names LFS.
    kContent,
    kActionKeyOrLfsContent,  // ac/ac/acac...
  };

  static StorePath Parse(std::string_view path, Algorithm algorithm);
  bool is_content() const { return kind > Kind::kActionKey; }

  Kind kind = Kind::kOther;
  // For content. An error if the path is where content belongs, but names no digest of the
  // algorithm.
  StatusOr<Digest> digest = Digest{};
};

// Whether a path in a listing matches one of `layouts`, or if there are none a built-in layout.
inline bool IsStorePath(std::string_view path, const Layouts& layouts = {}) {
  if (!layouts.empty()) return layouts.MatchEnd(WithPlainSlashes(path)).has_value();
  return StorePath::Parse(path, layouts.algorithm()).kind != StorePath::Kind::kOther;
}

// Whether a folder of this name holds snapshots, deleted files or what a file system check has
// rescued. Blobs may stay there long after the store has deleted them.
bool IsFolderOfCopies(std::string_view name);
bool IsBelowFolderOfCopies(std::string_view path);

// What `collect` keeps in a store: its marker, and for a while a folder for each run.
inline constexpr std::string_view kMarkerName = ".artifact-bloom-store";
inline constexpr std::string_view kRunFolderPrefix = ".artifact-bloom-run-";
// Whether the last name of a path is one of those.
inline bool IsCollectorsFile(std::string_view path) {
  path.remove_prefix(path.rfind('/') + 1);
  return path == kMarkerName || path.starts_with(kRunFolderPrefix);
}

// A failed upload can leave an empty file at a blob's path. So an empty file counts as a blob only
// if it has the digest of no bytes.
inline bool IsEmptyBlob(const Digest& digest) {
  return std::ranges::count(Algorithm::All(), digest, &Algorithm::OfEmptyBlob) > 0;
}
Status EmptyFile();

// Picks the blobs out of one store's paths, and passes their digests on. Not thread-safe.
class StoreReader {
 public:
  // `root` is what all paths start with: a folder's path or a bucket's prefix, with its last slash.
  // It is unset for a listing, whose paths may start anywhere.
  explicit StoreReader(DigestReceiver& out, std::optional<std::string> root = std::nullopt)
      : out_(out), root_(std::move(root)) {}

  // `flaw` is what is wrong with the file itself. `tokens` is how many digests the path seems to
  // hold.
  Status Read(std::string_view path, const Status& flaw, std::string_view original,
              size_t tokens = 1);
  Status Finish();

 private:
  StatusOr<StorePath> Classify(std::string_view path);

  DigestReceiver& out_;
  const std::optional<std::string> root_;
  // In a listing, what came before the first path that matched a --layout.
  std::optional<std::string> listed_root_;
  // Whether the first blob was below a folder of copies, as it is if a snapshot is read on purpose.
  std::optional<bool> reads_copies_;
  bool has_bazel_paths_ = false;
  bool has_lfs_paths_ = false;
  // The paths that only the others can explain, each with its original.
  std::vector<std::pair<StatusOr<Digest>, std::string>> ambiguous_;
};

}  // namespace artifact_bloom
