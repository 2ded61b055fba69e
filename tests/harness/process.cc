#include "tests/harness/process.h"

#include <fcntl.h>
#include <grp.h>
#include <pwd.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <stdexcept>

#include "absl/strings/str_split.h"
#include "tests/support/samples.h"

namespace artifact_bloom {
namespace {

std::pair<uid_t, gid_t> PostgresAccount() {
  static const auto kAccount = [] {
    const passwd* user = getpwnam("postgres");  // NOLINT(concurrency-mt-unsafe): runs once.
    if (user == nullptr) throw std::runtime_error("there is no user postgres; install postgresql");
    return std::pair(user->pw_uid, user->pw_gid);
  }();
  return kAccount;
}

std::vector<char*> Pointers(const Strings& strings) {
  std::vector<char*> pointers;
  for (const std::string& text : strings) pointers.push_back(const_cast<char*>(text.c_str()));
  pointers.push_back(nullptr);
  return pointers;
}

}  // namespace

TempDir::TempDir() {
  std::string name = std::filesystem::temp_directory_path() / "artifact-bloom-test-XXXXXX";
  if (mkdtemp(name.data()) == nullptr || chmod(name.c_str(), 0755) != 0) {
    throw std::runtime_error("cannot create " + name);
  }
  path_ = name;
}

TempDir::~TempDir() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

Strings operator+(Strings first, const Strings& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

Process::Process(const Strings& arguments, const Launch& launch) {
  Strings environment = launch.environment;
  for (const char* name : {"PATH", "ASAN_OPTIONS", "UBSAN_OPTIONS", "LSAN_OPTIONS"}) {
    if (const char* value = secure_getenv(name)) environment.push_back(Cat(name, "=", value));
  }
  const std::array paths = {WriteFile(files_ / "in", launch.input), WriteFile(files_ / "out", ""),
                            WriteFile(files_ / "err", "")};
  const std::vector<char*> argv = Pointers(arguments);
  const std::vector<char*> envp = Pointers(environment);
  const bool switches_user = launch.unprivileged && geteuid() == 0;
  const auto [user, group] = switches_user ? PostgresAccount() : std::pair(geteuid(), getegid());
  pid_ = fork();
  if (pid_ < 0) throw std::runtime_error("cannot fork");
  if (pid_ > 0) return;
  for (int i = 0; i < 3; ++i)
    dup2(open(paths[i].c_str(), O_CLOEXEC | (i == 0 ? O_RDONLY : O_WRONLY | O_APPEND)), i);
  if (switches_user && (setgroups(0, nullptr) != 0 || setgid(group) != 0 || setuid(user) != 0))
    _exit(126);
  if (chdir(files_.path().c_str()) != 0) _exit(126);
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  execvpe(argv[0], argv.data(), envp.data());
  _exit(127);
}

Process::~Process() {
  if (!IsRunning()) return;
  kill(pid_, SIGKILL);
  waitpid(pid_, nullptr, 0);
}

bool Process::IsRunning() {
  has_ended_ = has_ended_ || waitpid(pid_, &status_, WNOHANG) != 0;
  return !has_ended_;
}

Outcome Process::Wait() {
  if (!std::exchange(has_ended_, true)) waitpid(pid_, &status_, 0);
  return {WIFEXITED(status_) ? WEXITSTATUS(status_) : 128 + WTERMSIG(status_), out(), err()};
}

Outcome Process::Stop(int signal) {
  if (IsRunning()) kill(pid_, signal);
  return Wait();
}

std::string Process::out() const { return ReadFile(files_ / "out"); }
std::string Process::err() const { return ReadFile(files_ / "err"); }

std::vector<pid_t> Process::Children() const {
  std::vector<pid_t> children;
  for (const auto& entry : std::filesystem::directory_iterator("/proc")) {
    const std::string name = entry.path().filename();
    if (std::isdigit(name[0]) != 0 &&
        ReadFile(entry.path() / "status").contains(Cat("PPid:\t", pid_, "\n"))) {
      children.push_back(std::stoi(name));
    }
  }
  return children;
}

double Process::CpuSeconds() const {
  std::vector<pid_t> all = Children();
  all.push_back(pid_);
  double ticks = 0;
  for (const pid_t pid : all) {
    const std::string stat = ReadFile(Cat("/proc/", pid, "/stat"));
    if (stat.empty()) continue;
    // After the command's name, fields 11 to 14 are utime, stime, cutime and cstime.
    const Strings fields = absl::StrSplit(stat.substr(stat.rfind(')') + 2), ' ');
    for (size_t i = 11; i <= 14; ++i) ticks += std::stod(fields.at(i));
  }
  return ticks / static_cast<double>(sysconf(_SC_CLK_TCK));
}

double Process::BytesReadFromDisk() const {
  constexpr std::string_view kName = "read_bytes:";
  const std::string counts = ReadFile(Cat("/proc/", pid_, "/io"));
  return std::stod(counts.substr(counts.find(kName) + kName.size()));
}

double Process::Figure(std::string_view name) const {
  const std::string status = ReadFile(Cat("/proc/", pid_, "/status"));
  const size_t place = status.find(Cat("\n", name, ":"));
  return place == std::string::npos ? 0 : std::stod(status.substr(place + name.size() + 2));
}

Outcome Execute(const Strings& arguments, const Launch& launch) {
  return Process(arguments, launch).Wait();
}

std::string MustExecute(const Strings& arguments, const Launch& launch) {
  const Outcome outcome = Execute(arguments, launch);
  if (outcome.exit_code == 0) return outcome.out;
  throw std::runtime_error(
      Cat(arguments.front(), " exited with ", outcome.exit_code, ": ", outcome.err, outcome.out));
}

void MakeUnprivileged(const std::filesystem::path& folder) {
  if (geteuid() == 0 &&
      chown(folder.c_str(), PostgresAccount().first, PostgresAccount().second) != 0) {
    throw std::runtime_error(Cat("cannot hand over ", folder));
  }
}

}  // namespace artifact_bloom
