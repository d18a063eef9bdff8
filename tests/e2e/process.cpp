#include "tests/e2e/process.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <future>
#include <system_error>

#include "tests/e2e/case_file.h"

namespace cudacheck::e2e {
namespace {

constexpr int kSignalBase = 128;

// A file in memory. Unlike a pipe, it needs no reader while the command runs.
class Capture {
 public:
  Capture() { fcntl(descriptor_, F_SETFL, O_APPEND); }
  ~Capture() { close(descriptor_); }
  Capture(const Capture&) = delete;
  Capture& operator=(const Capture&) = delete;

  int descriptor() const { return descriptor_; }
  std::string Text() const { return ReadText("/proc/self/fd/" + std::to_string(descriptor_)); }

 private:
  const int descriptor_ = memfd_create("output", MFD_CLOEXEC);
};

// The child leads a process group of its own.
pid_t Spawn(Command& command, const Capture& out, const Capture& err) {
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  posix_spawn_file_actions_adddup2(&actions, out.descriptor(), STDOUT_FILENO);
  posix_spawn_file_actions_adddup2(&actions, err.descriptor(), STDERR_FILENO);
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP);
  std::vector<char*> arguments;
  for (std::string& word : command) arguments.push_back(word.data());
  arguments.push_back(nullptr);
  pid_t child = 0;
  const int failure =
      posix_spawnp(&child, arguments[0], &actions, &attributes, arguments.data(), environ);
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);
  if (failure != 0) throw std::system_error(failure, std::generic_category(), command[0]);
  return child;
}

}  // namespace

Outcome RunCommand(Command command, std::chrono::seconds limit) {
  const Capture out, err;
  const pid_t child = Spawn(command, out, err);
  std::future<int> end = std::async(std::launch::async, [child] {
    int status = 0;
    waitpid(child, &status, 0);
    return WIFEXITED(status) ? WEXITSTATUS(status) : kSignalBase + WTERMSIG(status);
  });
  const bool timed_out = end.wait_for(limit) == std::future_status::timeout;
  if (timed_out) kill(-child, SIGKILL);
  return {.status = end.get(), .timed_out = timed_out, .out = out.Text(), .err = err.Text()};
}

}  // namespace cudacheck::e2e
