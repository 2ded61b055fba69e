#include "platform/shell_command.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <csignal>

// The functions in the unnamed namespace run in a copy of a process that has threads, so they make
// only calls that are safe in a signal handler.
namespace artifact_bloom {
namespace {

constexpr int kDeadlinesDescriptor = 3;
constexpr int kCannotRun = 127;
// As a shell reports a command that a signal ended.
constexpr int kSignalBase = 128;
// One that ends a process, and that nothing else here sends, catches or ignores.
constexpr int kLeftWorkSignal = SIGVTALRM;

[[noreturn]] void RunShell(const char* line, pid_t supervisor) {
  sigset_t none;
  sigemptyset(&none);
  pthread_sigmask(SIG_SETMASK, &none, nullptr);
  for (const int ignored_here : {SIGPIPE, SIGXFSZ}) signal(ignored_here, SIG_DFL);
  closefrom(kDeadlinesDescriptor);
  if (setpgid(0, 0) == 0 && prctl(PR_SET_PDEATHSIG, SIGKILL) == 0 && getppid() == supervisor)
    execl("/bin/bash", "bash", "-o", "pipefail", "-c", line, nullptr);
  _exit(kCannotRun);
}

// Returns false if the deadline passed, or the pipe of deadlines closed, before the shell ended.
bool AwaitShell(pid_t shell, int child_signals, TimePoint deadline) {
  std::array<pollfd, 2> events = {{{kDeadlinesDescriptor, POLLIN, 0}, {child_signals, POLLIN, 0}}};
  while (true) {
    // The shell is not reaped yet, so that no other process can take its group's id.
    siginfo_t ended{};
    if (waitid(P_PID, shell, &ended, WEXITED | WNOHANG | WNOWAIT) != 0 || ended.si_pid != 0)
      return true;
    const Duration left = std::clamp<Duration>(deadline - std::chrono::steady_clock::now(), 0s, 1h);
    const auto left_ms = std::chrono::ceil<std::chrono::milliseconds>(left).count();
    if (poll(events.data(), events.size(), static_cast<int>(left_ms)) == 0 && left == 0s)
      return false;
    if (events[0].revents != 0 && read(events[0].fd, &deadline, sizeof deadline) <= 0) return false;
    if (signalfd_siginfo ignored{};
        events[1].revents != 0 && read(events[1].fd, &ignored, sizeof ignored) < 0) {
      return false;
    }
  }
}

// Kills and reaps every descendant. As their subreaper, this process becomes the parent of each one
// whose own parent has died, so killing its children over and over reaches them all.
void EndDescendants() {
  do {
    std::array<char, 4096> text{};
    const int list = open("/proc/thread-self/children", O_RDONLY);
    const ssize_t size = read(list, text.data(), text.size());
    close(list);
    // A space follows each id, so one that is cut off is left for the next round.
    pid_t child = 0;
    for (ssize_t i = 0; i < size; ++i) {
      if (text[i] == ' ' && child > 0) kill(child, SIGKILL);
      child = text[i] == ' ' ? 0 : (10 * child) + (text[i] - '0');
    }
  } while (TEMP_FAILURE_RETRY(wait(nullptr)) > 0);
}

// Reaps the processes that the shell has not waited for. Returns whether one has failed, or goes on
// for longer than the reader of a process substitution does.
bool HasLeftWork() {
  for (int pauses = 0; pauses < 100;) {
    int status = 0;
    const pid_t orphan = waitpid(-1, &status, WNOHANG);
    if (orphan < 0) return errno != ECHILD;
    if (orphan > 0 && status != 0) return true;
    if (orphan > 0) continue;
    poll(nullptr, 0, 20);
    ++pauses;
  }
  return true;
}

// Exits as the shell did. It kills itself with SIGKILL if it had to kill the shell, and with
// kLeftWorkSignal if the shell has left work behind that it must not.
[[noreturn]] void Supervise(const char* line, const ShellCommand::Options& options, int deadlines) {
  // In a group of its own, it is not stopped or killed together with the process that started it.
  setpgid(0, 0);
  if (options.is_strict) prctl(PR_SET_CHILD_SUBREAPER, 1);
  sigset_t children;
  sigemptyset(&children);
  sigaddset(&children, SIGCHLD);
  pthread_sigmask(SIG_BLOCK, &children, nullptr);
  if (dup2(options.input, STDIN_FILENO) < 0 || dup2(options.output, STDOUT_FILENO) < 0 ||
      dup2(options.errors, STDERR_FILENO) < 0 || dup2(deadlines, kDeadlinesDescriptor) < 0) {
    _exit(kCannotRun);
  }
  closefrom(kDeadlinesDescriptor + 1);
  const int child_signals = signalfd(-1, &children, 0);
  // The process may have been frozen since it looked at the deadline.
  if (std::chrono::steady_clock::now() >= options.deadline) raise(SIGKILL);
  const pid_t supervisor = getpid();
  const pid_t shell = child_signals < 0 ? -1 : _Fork();
  if (shell < 0) _exit(kCannotRun);
  if (shell == 0) RunShell(line, supervisor);
  setpgid(shell, shell);
  close(STDOUT_FILENO);

  const bool has_ended = AwaitShell(shell, child_signals, options.deadline);
  // What it left running in the background must not go on either.
  if (!has_ended || !options.must_leave_nothing) kill(-shell, SIGKILL);
  int status = 0;
  waitpid(shell, &status, 0);
  const bool has_left_work = options.must_leave_nothing && status == 0 && HasLeftWork();
  EndDescendants();
  if (!has_ended) raise(SIGKILL);
  if (has_left_work) raise(kLeftWorkSignal);
  _exit(WIFEXITED(status) ? WEXITSTATUS(status) : kSignalBase + WTERMSIG(status));
}

}  // namespace

StatusOr<ShellCommand> ShellCommand::Start(const std::string& line, const Options& options) {
  // Even with -e, bash passes over a failure in $(...) or <(...).
  constexpr const char* kStrict =
      "set -eE; trap 'exit 1' USR1; trap '((BASH_SUBSHELL == 0)) || kill -USR1 $$' ERR; ";
  const std::string script = (options.is_strict ? kStrict : "") + line;
  AB_ASSIGN_OR_RETURN(Pipe deadlines, Pipe::Make());
  // Unlike fork, this runs none of the handlers that libraries have registered.
  const pid_t supervisor = _Fork();
  if (supervisor < 0) return SystemError("cannot start it");
  if (supervisor == 0) Supervise(script.c_str(), options, deadlines.reading.descriptor());
  return ShellCommand(supervisor, std::move(deadlines.writing));
}

ShellCommand::~ShellCommand() {
  deadlines_ = File();
  if (supervisor_ != 0) Wait().IgnoreError();
}

void ShellCommand::MoveDeadline(TimePoint deadline) const {
  // This fails only once the command has ended.
  deadlines_.Write({reinterpret_cast<const char*>(&deadline), sizeof deadline}).IgnoreError();
}

Status ShellCommand::Wait() {
  const pid_t supervisor = std::exchange(supervisor_, 0);
  int status = 0;
  if (TEMP_FAILURE_RETRY(waitpid(supervisor, &status, 0)) < 0) return SystemError("cannot wait");
  if (WIFSIGNALED(status) && WTERMSIG(status) == kLeftWorkSignal)
    return FailedPrecondition(
        "it ended before a process that it had started; wait for each one, and check that it "
        "succeeded");
  if (!WIFEXITED(status)) return DeadlineExceeded("it was killed at its deadline");
  return status == 0 ? OkStatus() : FailedPrecondition("it exited with ", WEXITSTATUS(status));
}

}  // namespace artifact_bloom
