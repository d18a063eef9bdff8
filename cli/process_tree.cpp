#include "cli/process_tree.h"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <csignal>
#include <cstdlib>
#include <cstring>
#include <optional>
#include <sstream>
#include <utility>

#include "absl/strings/numbers.h"
#include "absl/strings/str_join.h"
#include "base/text.h"
#include "cli/refusal.h"
#include "report/files.h"

namespace cudacheck::cli {
namespace {

using Clock = std::chrono::steady_clock;
using namespace std::chrono_literals;

constexpr auto kGracePeriod = 2s;  // between SIGTERM and SIGKILL
constexpr auto kLongestIdleWait = 1s;
constexpr size_t kLargestOutput = 16 << 20;
constexpr timespec kTick = {.tv_nsec = 100'000'000};

struct LivingProcess {
  pid_t id = 0;
  pid_t parent = 0;
  pid_t session = 0;
  std::string name;
  bool is_asleep = false;
  bool is_fork = false;  // it has not called exec
};

std::vector<LivingProcess> LivingDescendants() {
  std::vector<LivingProcess> all;
  for (const auto& entry : std::filesystem::directory_iterator("/proc")) {
    LivingProcess process;
    if (!absl::SimpleAtoi(entry.path().filename().native(), &process.id)) continue;
    // "id (name) state parent group session terminal foreground flags", where the name may hold
    // anything.
    const std::string line = report::ReadFile(entry.path() / "stat", kLargestOutput).value_or("");
    const size_t name_end = line.rfind(')');
    if (name_end == line.npos) continue;
    process.name = line.substr(line.find('(') + 1, name_end - line.find('(') - 1);
    char state = 0;
    int unused = 0;
    unsigned flags = 0;
    std::istringstream(line.substr(name_end + 1)) >> state >> process.parent >> unused >>
        process.session >> unused >> unused >> flags;
    constexpr unsigned kForkedWithoutExec = 0x40;  // the kernel's PF_FORKNOEXEC
    process.is_asleep = state == 'S';
    process.is_fork = (flags & kForkedWithoutExec) != 0;
    all.push_back(process);
  }
  std::vector<LivingProcess> found = {{.id = getpid()}};
  for (size_t i = 0; i < found.size(); ++i) {
    for (const LivingProcess& process : all) {
      if (process.parent == found[i].id) found.push_back(process);
    }
  }
  found.erase(found.begin());
  return found;
}

// A program with CUDA has yet to make its first call, but a fork of one is mostly its helper.
bool IsCudaProgram(const LivingProcess& process) {
  const std::string maps = "/proc/" + std::to_string(process.id) + "/maps";
  return !process.is_fork &&
         report::ReadFile(maps, kLargestOutput).value_or("").find("libcudacheck_core") != maps.npos;
}

void SignalDescendants(int signal) {
  for (const LivingProcess& process : LivingDescendants()) kill(process.id, signal);
}

std::vector<char*> ArgumentVector(const std::vector<std::string>& command) {
  std::vector<char*> words;
  words.reserve(command.size() + 1);
  for (const std::string& word : command) words.push_back(const_cast<char*>(word.c_str()));
  words.push_back(nullptr);
  return words;
}

class Supervisor {
 public:
  explicit Supervisor(const Job& job) : job_(job) {
    sigemptyset(&watched_);
    for (const int signal : {SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2}) {
      // What our parent ignores, as nohup does, stays ignored.
      struct sigaction action {};
      sigaction(signal, nullptr, &action);
      if (signal == SIGCHLD || action.sa_handler != SIG_IGN) sigaddset(&watched_, signal);
    }
    std::signal(SIGCHLD, SIG_DFL);
    sigprocmask(SIG_BLOCK, &watched_, &mask_before_);
    prctl(PR_SET_CHILD_SUBREAPER, 1);  // orphans become our children
  }
  ~Supervisor() { sigprocmask(SIG_SETMASK, &mask_before_, nullptr); }

  JobOutcome Run() {
    Start();
    const Clock::time_point started = Clock::now();
    while (Reap() && !OnlyBystandersRemain()) {
      // Orphans get SIGTERM, since the background jobs of a shell ignore SIGINT.
      if (root_ended_ && std::exchange(must_end_orphans_, false)) SignalDescendants(SIGTERM);
      siginfo_t info{};
      if (sigtimedwait(&watched_, &info, &kTick) > 0 && info.si_signo != SIGCHLD) Forward(info);
      const auto overtime = Clock::now() - started - job_.timeout;
      if (job_.timeout == 0s || overtime < 0s) continue;
      if (!std::exchange(outcome_.timed_out, true)) SignalDescendants(SIGTERM);
      if (overtime > kGracePeriod) SignalDescendants(SIGKILL);
    }
    return outcome_;
  }

 private:
  void Start() {
    std::array<int, 2> failure{};
    if (pipe2(failure.data(), O_CLOEXEC) != 0 || (root_ = fork()) < 0) {
      throw Refusal(std::string("cannot start a process: ") + std::strerror(errno));
    }
    int error = 0;
    if (root_ == 0) {
      // A successful exec closes the pipe. Otherwise the parent reads the errno from it.
      BecomeCommand();
      error = errno;
      _exit(write(failure[1], &error, sizeof error) > 0 ? 127 : 126);  // as a shell would
    }
    outcome_.process = root_;
    close(failure[1]);
    if (read(failure[0], &error, sizeof error) > 0) outcome_.start_failure = std::strerror(error);
    close(failure[0]);
  }

  // Returns only on failure.
  void BecomeCommand() const {
    prctl(PR_SET_PDEATHSIG, SIGKILL);  // an endless kernel must not outlive a killed cudacheck
    sigprocmask(SIG_SETMASK, &mask_before_, nullptr);
    for (const auto& [name, value] : job_.environment) setenv(name.c_str(), value.c_str(), 1);
    if (!job_.output_file.empty()) {
      const int file =
          open(job_.output_file.c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600);
      if (file < 0 || dup2(file, STDOUT_FILENO) < 0 || dup2(file, STDERR_FILENO) < 0) return;
    }
    execvp(job_.command.front().c_str(), ArgumentVector(job_.command).data());
  }

  // Says whether children remain.
  bool Reap() {
    int status = 0;
    pid_t child = 0;
    while ((child = waitpid(-1, &status, WNOHANG)) > 0) {
      if (child != root_) continue;
      root_ended_ = Clock::now();
      outcome_.signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
      outcome_.status =
          WIFSIGNALED(status) ? kSignalStatusBase + outcome_.signal : WEXITSTATUS(status);
    }
    return child == 0;
  }

  bool OnlyBystandersRemain() {
    if (!root_ended_ || outcome_.timed_out) return false;
    std::vector<LivingProcess> rest = LivingDescendants();
    std::erase_if(rest, [](const LivingProcess& process) { return process.session != getsid(0); });
    if (rest.empty()) return true;
    const Clock::time_point now = Clock::now();
    // One that has a child may be a script, which goes on to a CUDA program.
    const auto is_idle = [](auto& process) {
      return process.is_asleep && process.parent == getpid();
    };
    if (!std::ranges::all_of(rest, is_idle)) busy_at_ = now;
    if (now - std::max(busy_at_, *root_ended_) > kLongestIdleWait) {
      const std::set<int> users = job_.cuda_users ? job_.cuda_users() : std::set<int>();
      if (std::ranges::none_of(rest,
                               [&](auto& p) { return users.contains(p.id) || IsCudaProgram(p); })) {
        Say(Printable(rest.front().name) +
            " sleeps in the background and has not used CUDA, so it is not waited for");
        return true;
      }
      busy_at_ = now;
    }
    if (now - *root_ended_ > kGracePeriod && !std::exchange(said_waiting_, true))
      Say("waiting for " + Printable(rest.front().name) + ", which still runs in the background");
    return false;
  }

  void Forward(const siginfo_t& info) {
    const int signal = info.si_signo;
    const bool asks_for_the_end = signal != SIGUSR1 && signal != SIGUSR2;
    if (asks_for_the_end) {
      outcome_.interrupted_by = signal;
      must_end_orphans_ = true;
    }
    if (root_ended_) {
      if (!asks_for_the_end) SignalDescendants(signal);
    } else if (info.si_code != SI_KERNEL) {  // else a terminal sent it, to the program as well
      kill(root_, signal);
    }
  }

  const Job& job_;
  sigset_t watched_{};
  sigset_t mask_before_{};
  pid_t root_ = 0;
  std::optional<Clock::time_point> root_ended_;
  Clock::time_point busy_at_;  // when a background process was last seen to matter
  bool must_end_orphans_ = false;
  bool said_waiting_ = false;
  JobOutcome outcome_;
};

}  // namespace

JobOutcome RunTree(const Job& job) { return Supervisor(job).Run(); }

std::string OutputOf(const std::vector<std::string>& command, const Environment& environment) {
  const Scratch scratch;
  const Job job{.command = command, .environment = environment, .output_file = scratch / "output"};
  if (RunTree(job).status != 0) return "";
  return OrRefuse(report::ReadFile(job.output_file, kLargestOutput));
}

void Execute(const std::string& program, const std::vector<std::string>& command) {
  execvp(program.c_str(), ArgumentVector(command).data());
  throw Refusal("cannot run " + Printable(program) + ": " + std::strerror(errno));
}

std::string CommandText(const std::vector<std::string>& command) {
  return absl::StrJoin(command, " ", [](std::string* text, const std::string& word) {
    *text += word.empty() || word.find(' ') != word.npos ? "'" + word + "'" : word;
  });
}

}  // namespace cudacheck::cli
