#pragma once

#include <filesystem>
#include <future>
#include <memory>
#include <string>
#include <thread>

#include "platform/child_process.h"
#include "platform/file.h"

namespace artifact_bloom {

// A PostgreSQL in DIR/postgres, reachable only through a socket in that private folder. It is
// restarted if it dies, and stopped when this object is destroyed or this process ends.
//
// Paths are given as /proc/self/fd/N/..., so that neither a socket path's limit of 107 bytes nor
// a parent folder that is closed to PostgreSQL's user matters.
class PrivatePostgres {
 public:
  // What to do if another process runs the folder's PostgreSQL.
  enum class IfRunning : uint8_t { kRefuse, kShare };

  static StatusOr<std::unique_ptr<PrivatePostgres>> Start(const std::filesystem::path& folder,
                                                          IfRunning if_running);

  // For this process alone.
  std::string url() const;

 private:
  explicit PrivatePostgres(const std::filesystem::path& folder) : home_path_(folder / "postgres") {}

  Status PrepareHome();
  void Supervise(std::promise<Status> started, const std::stop_token& stop) const;
  StatusOr<pid_t> Launch(const std::stop_token& stop) const;
  StatusOr<File> AwaitOldProcesses(const std::stop_token& stop) const;
  Status CreateCluster(const ChildSpec& base) const;
  Status AwaitReady(pid_t server, const std::stop_token& stop) const;
  Status FailureInLog(std::string_view what) const;

  const std::filesystem::path home_path_;
  File lock_;
  File home_;
  std::optional<std::pair<uid_t, gid_t>> account_;
  std::jthread supervisor_;
};

}  // namespace artifact_bloom
