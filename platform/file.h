#pragma once

#include <cstdint>
#include <filesystem>
#include <initializer_list>
#include <memory>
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

  // A file without a name, to which writes append. It is in `folder`, or else in TMPDIR.
  static StatusOr<File> Temporary(std::filesystem::path folder = {});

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

// The two ends of a pipe.
struct Pipe {
  // Neither end is passed on to a program that is started.
  static StatusOr<Pipe> Make();

  File reading;
  File writing;
};

// A server refuses them, since it reads its files again and must never wait for a writer.
enum class Pipes : uint8_t { kRefuse, kRead };

// For configuration: refuses a file of more than 16 MiB.
StatusOr<std::string> ReadSmallFile(const std::filesystem::path& path,
                                    Pipes pipes = Pipes::kRefuse);

// A file that is written under a hidden name, and then renamed to its path. So the path always has
// a whole file. Only its owner may read it. It is deleted unless it is committed.
class PendingFile {
 public:
  static StatusOr<std::unique_ptr<PendingFile>> Create(const std::filesystem::path& path);
  PendingFile(const PendingFile&) = delete;
  PendingFile& operator=(const PendingFile&) = delete;
  ~PendingFile();

  // Deletes what killed writers left in a folder: for the file with this name, or else for any.
  static void RemoveAbandoned(const std::filesystem::path& folder, const std::string& name = "");

  const File& file() const { return file_; }
  // Errors name the path.
  Status Write(std::string_view bytes) const { return WithContext(file_.Write(bytes), path_); }
  // With `is_durable`, it waits until the file and its name would survive a power cut.
  Status Commit(bool is_durable);

 private:
  explicit PendingFile(std::filesystem::path path) : path_(std::move(path)) {}

  const std::filesystem::path path_;
  // Empty once the file is committed.
  std::string hidden_path_;
  File file_;
};

// Writes a PendingFile durably, and first removes any that a killed writer of this path left.
Status ReplaceFile(const std::filesystem::path& path,
                   std::initializer_list<std::string_view> parts);

}  // namespace artifact_bloom
