#include "platform/child_process.h"

#include <fcntl.h>
#include <grp.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>

namespace artifact_bloom {
namespace {

// Between fork and exec, so only calls that are safe in a signal handler.
bool PrepareChild(const ChildSpec& spec, pid_t parent) {
  sigset_t none;
  sigemptyset(&none);
  pthread_sigmask(SIG_SETMASK, &none, nullptr);
  signal(SIGINT, SIG_DFL);
  if (setsid() < 0 || fcntl(spec.folder, F_SETFD, 0) != 0 ||
      dup2(open("/dev/null", O_RDONLY | O_CLOEXEC), STDIN_FILENO) < 0 ||
      dup2(spec.output, STDOUT_FILENO) < 0 || dup2(spec.output, STDERR_FILENO) < 0) {
    return false;
  }
  if (spec.account && (setgroups(0, nullptr) != 0 || setgid(spec.account->second) != 0 ||
                       setuid(spec.account->first) != 0)) {
    return false;
  }
  // After setuid, which would clear it.
  return chdir("/") == 0 && prctl(PR_SET_PDEATHSIG, SIGINT) == 0 && getppid() == parent;
}

}  // namespace

StatusOr<pid_t> Spawn(const ChildSpec& spec) {
  std::vector<char*> arguments;
  arguments.reserve(spec.arguments.size() + 1);
  for (const std::string& argument : spec.arguments)
    arguments.push_back(const_cast<char*>(argument.c_str()));
  arguments.push_back(nullptr);
  const std::array<const char*, 3> environment = {"PATH=/usr/bin:/bin", "LC_ALL=C", nullptr};
  const pid_t parent = getpid();
  const pid_t child = fork();
  if (child < 0) return SystemError("cannot start ", spec.arguments.front());
  if (child > 0) return child;
  if (PrepareChild(spec, parent)) {
    execve(arguments.front(), arguments.data(), const_cast<char* const*>(environment.data()));
  }
  _exit(127);
}

bool AwaitSuccess(pid_t child) {
  int status = -1;
  return TEMP_FAILURE_RETRY(waitpid(child, &status, 0)) == child && status == 0;
}

bool HasEnded(pid_t child) { return waitpid(child, nullptr, WNOHANG) != 0; }

}  // namespace artifact_bloom
