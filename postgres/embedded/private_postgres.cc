#include "postgres/embedded/private_postgres.h"

#include <fcntl.h>
#include <libpq-fe.h>
#include <pwd.h>
#include <sys/stat.h>
#include <unistd.h>

#include <csignal>
#include <fstream>

#include "postgres/embedded/programs.h"
#include "src/util/log.h"
#include "src/util/time.h"

namespace artifact_bloom {
namespace {

std::string PathThrough(int descriptor, std::string_view name) {
  return Cat("/proc/self/fd/", descriptor, "/", name);
}

// PostgreSQL refuses to run as root.
StatusOr<std::pair<uid_t, gid_t>> UnprivilegedAccount() {
  for (const char* name : {"postgres", "nobody"}) {
    // NOLINTNEXTLINE(concurrency-mt-unsafe): no other thread looks users up.
    if (const passwd* user = getpwnam(name)) return std::pair(user->pw_uid, user->pw_gid);
  }
  return FailedPrecondition(
      "there is no user postgres to run PostgreSQL as; run as an ordinary user");
}

// PostgreSQL stops when it cannot make the next file of its write-ahead log, which has 16 MiB.
bool WarnIfDiskIsFull(const std::filesystem::path& home) {
  constexpr uint64_t kLeastFreeBytes = 32 << 20;
  std::error_code error;
  const uint64_t free_bytes = std::filesystem::space(home, error).available;
  if (error || free_bytes >= kLeastFreeBytes) return false;
  LogWarning("the disk of --data-dir is full or nearly so, with ", HumanBytes(free_bytes),
             " left; writes fail, and the database may stop, until space is freed on ", home);
  return true;
}

}  // namespace

StatusOr<std::unique_ptr<PrivatePostgres>> PrivatePostgres::Start(
    const std::filesystem::path& folder, IfRunning if_running) {
  std::error_code error;
  std::filesystem::create_directories(folder, error);
  if (error) return FailedPrecondition("cannot create --data-dir ", folder, ": ", error);
  std::unique_ptr<PrivatePostgres> postgres(new PrivatePostgres(folder));
  AB_ASSIGN_OR_RETURN(postgres->lock_,
                      File::Open(folder / "lock", O_RDONLY | O_CREAT | O_NOFOLLOW, 0644));
  const bool is_ours = postgres->lock_.TryLock();
  if (!is_ours && if_running == IfRunning::kRefuse) {
    return FailedPrecondition(
        folder,
        " is in use by another artifact-bloom; stop that one, or choose another --data-dir");
  }
  AB_RETURN_IF_ERROR(postgres->PrepareHome());
  if (!is_ours) return postgres;

  std::promise<Status> started;
  std::future<Status> outcome = started.get_future();
  postgres->supervisor_ = std::jthread(
      [self = postgres.get(), started = std::move(started)](const std::stop_token& stop) mutable {
        self->Supervise(std::move(started), stop);
      });
  AB_RETURN_IF_ERROR(outcome.get());
  return postgres;
}

std::string PrivatePostgres::url() const {
  return Cat("host=", PathThrough(home_.descriptor(), ""),
             " hostaddr='' port=5432 user=postgres dbname=postgres");
}

Status PrivatePostgres::PrepareHome() {
  if (mkdir(home_path_.c_str(), 0700) != 0 && errno != EEXIST)
    return SystemError("cannot create ", home_path_);
  AB_ASSIGN_OR_RETURN(home_, File::Open(home_path_, O_RDONLY | O_DIRECTORY | O_NOFOLLOW));
  struct stat facts{};
  if (fstat(home_.descriptor(), &facts) != 0 || fchmod(home_.descriptor(), 0700) != 0) {
    return SystemError("cannot make ", home_path_, " private");
  }
  if (geteuid() != 0) return OkStatus();
  account_ = {facts.st_uid, facts.st_gid};
  if (facts.st_uid != 0) return OkStatus();
  AB_ASSIGN_OR_RETURN(const auto account, UnprivilegedAccount());
  account_ = account;
  return fchown(home_.descriptor(), account.first, account.second) == 0
             ? OkStatus()
             : SystemError("cannot hand ", home_path_, " to PostgreSQL's user");
}

// The children are tied to this thread's life.
void PrivatePostgres::Supervise(std::promise<Status> started, const std::stop_token& stop) const {
  StatusOr<pid_t> server = Launch(stop);
  started.set_value(server.status());
  if (!server.ok()) return;
  TimePoint warned_at = kLongAgo;
  while (SleepFor(server.ok() ? 100ms : 2s, stop)) {
    if (Clock::Real().Now() - warned_at > 1min && WarnIfDiskIsFull(home_path_))
      warned_at = Clock::Real().Now();
    if (server.ok() && !HasEnded(*server)) continue;
    LogWarning("restarting the private PostgreSQL: ",
               server.ok() ? "it ended" : Cat(server.status()));
    server = Launch(stop);
  }
  if (server.ok() && kill(*server, SIGINT) == 0) AwaitSuccess(*server);
}

StatusOr<pid_t> PrivatePostgres::Launch(const std::stop_token& stop) const {
  AB_ASSIGN_OR_RETURN(const File held, AwaitOldProcesses(stop));
  const auto inside = [&](std::string_view name) { return PathThrough(held.descriptor(), name); };
  // After a reboot or in a new container, the ids in these may belong to other processes.
  for (const char* stale : {"data/postmaster.pid", ".s.PGSQL.5432.lock"})
    unlink(inside(stale).c_str());
  rename(inside("log").c_str(), inside("log.old").c_str());
  AB_ASSIGN_OR_RETURN(const File log,
                      File::Open(inside("log"), O_WRONLY | O_CREAT | O_EXCL | O_APPEND, 0644));
  ChildSpec spec{.account = account_, .output = log.descriptor(), .folder = held.descriptor()};
  if (access(inside("data").c_str(), F_OK) != 0) AB_RETURN_IF_ERROR(CreateCluster(spec));

  const StatusOr<std::string> major = ReadSmallFile(inside("data/PG_VERSION"));
  if (!major.ok())
    return FailedPrecondition(home_path_ / "data", " is not a PostgreSQL data folder");
  AB_ASSIGN_OR_RETURN(const auto programs, FindPostgresPrograms(std::string(Trim(*major))));
  spec.arguments = {
      programs / "postgres", "-D", inside("data"), "-k", inside(""), "-p", "5432", "-h", ""};
  AB_ASSIGN_OR_RETURN(const pid_t server, Spawn(spec));
  AB_RETURN_IF_ERROR(AwaitReady(server, stop));
  return server;
}

// Every PostgreSQL process inherits the locked descriptor, so the lock is free only when the last
// one of an earlier run is gone.
StatusOr<File> PrivatePostgres::AwaitOldProcesses(const std::stop_token& stop) const {
  AB_ASSIGN_OR_RETURN(File held,
                      File::Open(PathThrough(home_.descriptor(), "."), O_RDONLY | O_DIRECTORY));
  const TimePoint give_up_at = Clock::Real().Now() + 2min;
  while (!held.TryLock()) {
    if (!SleepFor(50ms, stop) || Clock::Real().Now() > give_up_at) {
      return FailedPrecondition("the PostgreSQL of an earlier run still uses ", home_path_);
    }
  }
  return held;
}

// Under another name until it is whole.
Status PrivatePostgres::CreateCluster(const ChildSpec& base) const {
  const std::string unfinished = PathThrough(base.folder, "data.new");
  std::error_code error;
  std::filesystem::remove_all(unfinished, error);
  AB_ASSIGN_OR_RETURN(const auto programs, FindPostgresPrograms(""));
  ChildSpec spec = base;
  spec.arguments = {programs / "initdb",   "--pgdata",           unfinished,
                    "--username=postgres", "--auth-local=trust", "--auth-host=reject",
                    "--encoding=UTF8",     "--locale=C",         "--data-checksums"};
  AB_ASSIGN_OR_RETURN(const pid_t initdb, Spawn(spec));
  if (!AwaitSuccess(initdb)) return FailureInLog("initdb failed");
  std::filesystem::rename(unfinished, PathThrough(base.folder, "data"), error);
  return error || fsync(base.folder) != 0 ? SystemError("cannot finish ", home_path_) : OkStatus();
}

Status PrivatePostgres::AwaitReady(pid_t server, const std::stop_token& stop) const {
  while (PQping(url().c_str()) != PQPING_OK) {
    if (HasEnded(server)) return FailureInLog("the private PostgreSQL did not start");
    if (!SleepFor(20ms, stop)) break;
  }
  return OkStatus();
}

Status PrivatePostgres::FailureInLog(std::string_view what) const {
  std::ifstream log(home_path_ / "log");
  std::string cause;
  for (std::string line; std::getline(log, line);) {
    if (line.contains("FATAL") || line.contains("PANIC") || line.contains("error:")) cause = line;
  }
  return FailedPrecondition(what, cause.empty() ? "" : ": ", cause, "; see ", home_path_ / "log");
}

}  // namespace artifact_bloom
