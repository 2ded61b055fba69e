#include "platform/file.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cstdlib>

namespace artifact_bloom {
namespace {

constexpr std::string_view kPendingMark = ".partial-";

std::filesystem::path FolderOf(const std::filesystem::path& path) {
  return path.has_parent_path() ? path.parent_path() : ".";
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

StatusOr<File> File::Temporary(std::filesystem::path folder) {
  const std::string advice = folder.empty() ? "; set TMPDIR" : Cat(" in ", folder);
  std::error_code error;
  if (folder.empty()) folder = std::filesystem::temp_directory_path(error);
  if (error) return FailedPrecondition("there is no folder for temporary files", advice);
  std::string path = folder / Cat(".artifact-bloom", kPendingMark, "XXXXXX");
  File file(mkostemp(path.data(), O_CLOEXEC | O_APPEND));
  if (!file.is_open()) return SystemError("cannot create a temporary file", advice);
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

StatusOr<Pipe> Pipe::Make() {
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) return SystemError("cannot make a pipe");
  return Pipe{File(ends[0]), File(ends[1])};
}

StatusOr<std::string> ReadSmallFile(const std::filesystem::path& path, Pipes pipes) {
  AB_ASSIGN_OR_RETURN(const File file,
                      File::Open(path, O_RDONLY | (pipes == Pipes::kRefuse ? O_NONBLOCK : 0)));
  if (struct stat facts{};
      pipes == Pipes::kRefuse && fstat(file.descriptor(), &facts) == 0 && S_ISFIFO(facts.st_mode))
    return InvalidArgument(path, " is a pipe, which cannot be read a second time; give a file");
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

StatusOr<std::unique_ptr<PendingFile>> PendingFile::Create(const std::filesystem::path& path) {
  struct stat existing{};
  if (stat(path.c_str(), &existing) == 0 && !S_ISREG(existing.st_mode)) {
    return FailedPrecondition(path, " is not a regular file");
  }
  std::unique_ptr<PendingFile> pending(new PendingFile(path));
  pending->file_ =
      CreateLocked(FolderOf(path) / Cat(".", path.filename(), kPendingMark), pending->hidden_path_);
  if (!pending->file_.is_open()) return SystemError("cannot create a file in ", FolderOf(path));
  return pending;
}

PendingFile::~PendingFile() {
  if (file_.is_open() && !hidden_path_.empty()) unlink(hidden_path_.c_str());
}

void PendingFile::RemoveAbandoned(const std::filesystem::path& folder, const std::string& name) {
  std::error_code error;
  for (std::filesystem::directory_iterator entry(folder, error), end; !error && entry != end;
       entry.increment(error)) {
    const std::string found = entry->path().filename();
    const bool is_pending = name.empty() ? found.starts_with('.') && found.contains(kPendingMark)
                                         : found.starts_with(Cat(".", name, kPendingMark));
    if (!is_pending) continue;
    const StatusOr<File> file = File::Open(entry->path(), O_RDONLY | O_NOFOLLOW | O_NONBLOCK);
    if (file.ok() && file->TryLock()) unlink(entry->path().c_str());
  }
}

Status PendingFile::Commit(bool is_durable) {
  if ((is_durable && fsync(file_.descriptor()) != 0) ||
      rename(hidden_path_.c_str(), path_.c_str()) != 0) {
    return WithContext(SystemError("cannot write"), path_);
  }
  hidden_path_.clear();
  if (!is_durable) return OkStatus();
  AB_ASSIGN_OR_RETURN(const File folder, File::Open(FolderOf(path_), O_RDONLY | O_DIRECTORY));
  return fsync(folder.descriptor()) == 0 ? OkStatus()
                                         : SystemError("cannot sync ", FolderOf(path_));
}

Status ReplaceFile(const std::filesystem::path& path,
                   std::initializer_list<std::string_view> parts) {
  PendingFile::RemoveAbandoned(FolderOf(path), path.filename());
  AB_ASSIGN_OR_RETURN(const std::unique_ptr<PendingFile> pending, PendingFile::Create(path));
  for (const std::string_view part : parts) AB_RETURN_IF_ERROR(pending->Write(part));
  return pending->Commit(/*is_durable=*/true);
}

}  // namespace artifact_bloom
