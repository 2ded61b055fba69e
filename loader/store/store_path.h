#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "loader/collector.h"

namespace artifact_bloom {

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

  static StorePath Parse(std::string_view path);
  bool is_content() const { return kind > Kind::kActionKey; }

  Kind kind = Kind::kOther;
  // For content. An error if the path is where content belongs, but names no SHA-256.
  StatusOr<Digest> digest = Digest{};
};

inline bool IsStorePath(std::string_view path) {
  return StorePath::Parse(path).kind != StorePath::Kind::kOther;
}

// A failed upload can leave an empty file at a blob's place, so that is a flaw for every other
// blob.
inline bool IsEmptyBlob(const Digest& digest) { return digest == Sha256::Of(""); }
Status EmptyFile();

// Takes the content among one store's paths.
class StoreReader {
 public:
  explicit StoreReader(Collector& out) : out_(out) {}

  // `flaw` is what is wrong with the file itself. `tokens` is how many digests the path seems to
  // hold.
  Status Read(std::string_view path, const Status& flaw, std::string_view original,
              size_t tokens = 1);
  Status Finish();

 private:
  Collector& out_;
  bool has_bazel_paths_ = false;
  bool has_lfs_paths_ = false;
  // The paths that only the others can explain, each with its original.
  std::vector<std::pair<StatusOr<Digest>, std::string>> ambiguous_;
};

}  // namespace artifact_bloom
