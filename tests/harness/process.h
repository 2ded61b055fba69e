#pragma once

#include <sys/types.h>

#include <filesystem>
#include <string>
#include <vector>

// The harness starts real programs for tests and benchmarks. It throws when it cannot.
namespace artifact_bloom {

// A folder that any user may enter, and that is removed afterwards.
class TempDir {
 public:
  TempDir();
  TempDir(const TempDir&) = delete;
  TempDir& operator=(const TempDir&) = delete;
  ~TempDir();

  const std::filesystem::path& path() const { return path_; }
  std::string operator/(std::string_view name) const { return path_ / name; }

 private:
  std::filesystem::path path_;
};

using Strings = std::vector<std::string>;
Strings operator+(Strings first, const Strings& second);

struct Launch {
  std::string input;
  // NAME=VALUE. Of this process's variables, only PATH and the sanitizers' are passed on.
  Strings environment;
  // If this process is root, run as the user postgres.
  bool unprivileged = false;
};

struct Outcome {
  int exit_code = 0;
  std::string out;
  std::string err;
};

// It is killed when this object is destroyed, or when the thread that started it ends.
class Process {
 public:
  explicit Process(const Strings& arguments, const Launch& launch = {});
  Process(const Process&) = delete;
  Process& operator=(const Process&) = delete;
  ~Process();

  pid_t pid() const { return pid_; }
  bool IsRunning();
  Outcome Wait();
  Outcome Stop(int signal);
  std::string out() const;
  std::string err() const;

  std::vector<pid_t> Children() const;
  // A number from /proc/PID/status, such as "Threads" or "VmRSS" (in KiB).
  double Figure(std::string_view name) const;
  // The processor time of this process and of its children, whether or not they have ended.
  double CpuSeconds() const;
  double BytesReadFromDisk() const;

 private:
  TempDir files_;
  pid_t pid_ = 0;
  int status_ = 0;
  bool has_ended_ = false;
};

Outcome Execute(const Strings& arguments, const Launch& launch = {});
// Returns the standard output, and throws unless the exit code is 0.
std::string MustExecute(const Strings& arguments, const Launch& launch = {});

// Hands a folder to the user that `unprivileged` processes run as.
void MakeUnprivileged(const std::filesystem::path& folder);

}  // namespace artifact_bloom
