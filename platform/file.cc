#include "platform/file.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cstdlib>

namespace artifact_bloom {
namespace {

void RemoveAbandoned(const std::filesystem::path& folder, const std::string& prefix) {
  std::error_code error;
  for (std::filesystem::directory_iterator entry(folder, error), end; !error && entry != end;
       entry.increment(error)) {
    if (!entry->path().filename().native().starts_with(prefix)) continue;
    const StatusOr<File> file = File::Open(entry->path(), O_RDONLY | O_NOFOLLOW | O_NONBLOCK);
    if (file.ok() && file->TryLock()) unlink(entry->path().c_str());
  }
}

// Until it is locked, another writer may take a new file for an abandoned one.
File CreateLocked(const std::string& prefix, std::string& path) {
  while (true) {
    path = prefix + "XXXXXX";
    File file(mkostemp(path.data(), O_CLOEXEC));
    if (!file.is_open()) return file;
    flock(file.descriptor(), LOCK_EX);
    if (access(path.c_str(), F_OK) == 0 || errno != ENOENT) return file;
  }
}

}  // namespace

File::~File() {
  if (is_open()) close(descriptor_);
}

StatusOr<File> File::Open(const std::filesystem::path& path, int flags, int mode) {
  File file(open(path.c_str(), flags | O_CLOEXEC, mode));
  if (!file.is_open()) return SystemError("cannot open ", path);
  return file;
}

StatusOr<File> File::Temporary() {
  std::error_code error;
  std::string path = std::filesystem::temp_directory_path(error) / "artifact-bloom-XXXXXX";
  if (error) return FailedPrecondition("there is no folder for temporary files; set TMPDIR");
  File file(mkostemp(path.data(), O_CLOEXEC | O_APPEND));
  if (!file.is_open()) return SystemError("cannot create a temporary file; set TMPDIR");
  unlink(path.c_str());
  return file;
}

StatusOr<size_t> File::Read(std::span<char> buffer) const {
  const ssize_t size = TEMP_FAILURE_RETRY(read(descriptor_, buffer.data(), buffer.size()));
  if (size < 0) return SystemError("cannot read");
  return size;
}

Status File::ReadExactly(std::span<uint8_t> buffer) const {
  while (!buffer.empty()) {
    AB_ASSIGN_OR_RETURN(const size_t size,
                        Read({reinterpret_cast<char*>(buffer.data()), buffer.size()}));
    if (size == 0) return DataLoss("the file is cut short");
    buffer = buffer.subspan(size);
  }
  return OkStatus();
}

Status File::Write(std::string_view bytes) const {
  while (!bytes.empty()) {
    const ssize_t size = TEMP_FAILURE_RETRY(write(descriptor_, bytes.data(), bytes.size()));
    if (size < 0) return SystemError("cannot write");
    bytes.remove_prefix(size);
  }
  return OkStatus();
}

StatusOr<uint64_t> File::Size() const {
  struct stat facts{};
  if (fstat(descriptor_, &facts) != 0) return SystemError("cannot read");
  if (!S_ISREG(facts.st_mode)) return FailedPrecondition("it is not a regular file");
  return facts.st_size;
}

bool File::TryLock() const { return flock(descriptor_, LOCK_EX | LOCK_NB) == 0; }

StatusOr<std::string> ReadSmallFile(const std::filesystem::path& path) {
  AB_ASSIGN_OR_RETURN(const File file, File::Open(path, O_RDONLY));
  std::string content;
  std::array<char, 4096> buffer{};
  while (content.size() <= (16 << 20)) {
    const StatusOr<size_t> size = file.Read(buffer);
    if (!size.ok()) return WithContext(size.status(), path);
    if (*size == 0) return content;
    content.append(buffer.data(), *size);
  }
  return InvalidArgument(path, " is larger than 16 MiB");
}

Status ReplaceFile(const std::filesystem::path& path,
                   std::initializer_list<std::string_view> parts) {
  struct stat existing{};
  if (stat(path.c_str(), &existing) == 0 && !S_ISREG(existing.st_mode)) {
    return FailedPrecondition(path, " is not a regular file");
  }
  const std::filesystem::path folder = path.has_parent_path() ? path.parent_path() : ".";
  const std::string prefix = Cat(".", path.filename(), ".partial-");
  RemoveAbandoned(folder, prefix);
  std::string temporary;
  const File file = CreateLocked(folder / prefix, temporary);
  if (!file.is_open()) return SystemError("cannot create a file in ", folder);

  Status outcome;
  for (const std::string_view part : parts) {
    if (outcome.ok()) outcome = file.Write(part);
  }
  if (outcome.ok() &&
      (fsync(file.descriptor()) != 0 || rename(temporary.c_str(), path.c_str()) != 0)) {
    outcome = SystemError("cannot write");
  }
  if (!outcome.ok()) {
    unlink(temporary.c_str());
    return WithContext(outcome, path);
  }
  AB_ASSIGN_OR_RETURN(const File directory, File::Open(folder, O_RDONLY | O_DIRECTORY));
  return fsync(directory.descriptor()) == 0 ? OkStatus() : SystemError("cannot sync ", folder);
}

}  // namespace artifact_bloom
