#pragma once

#include <cstdint>
#include <filesystem>
#include <initializer_list>
#include <span>
#include <string>
#include <utility>

#include "src/util/status.h"

namespace artifact_bloom {

// Owns a file descriptor. Errors give the system's cause; callers add the path.
class File {
 public:
  File() = default;
  explicit File(int descriptor) : descriptor_(descriptor) {}
  File(File&& other) noexcept : descriptor_(std::exchange(other.descriptor_, -1)) {}
  File& operator=(File&& other) noexcept {
    std::swap(descriptor_, other.descriptor_);
    return *this;
  }
  ~File();

  // `flags` are those of open(2). The error names the path.
  static StatusOr<File> Open(const std::filesystem::path& path, int flags, int mode = 0600);

  // One without a name, in TMPDIR, to which writes append.
  static StatusOr<File> Temporary();

  int descriptor() const { return descriptor_; }
  bool is_open() const { return descriptor_ >= 0; }

  // Returns 0 at the end.
  StatusOr<size_t> Read(std::span<char> buffer) const;
  Status ReadExactly(std::span<uint8_t> buffer) const;
  Status Write(std::string_view bytes) const;
  // Fails for anything but a regular file.
  StatusOr<uint64_t> Size() const;
  // An exclusive flock, which lasts until every copy of the descriptor is closed.
  bool TryLock() const;

 private:
  int descriptor_ = -1;
};

// For configuration: refuses a file of more than 16 MiB.
StatusOr<std::string> ReadSmallFile(const std::filesystem::path& path);

// Writes a private temporary file, syncs it and renames it to `path`, which is thus always whole.
// Also removes the temporary files of writers that were killed.
Status ReplaceFile(const std::filesystem::path& path,
                   std::initializer_list<std::string_view> parts);

}  // namespace artifact_bloom
