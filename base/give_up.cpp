#include "base/give_up.h"

#include <sys/syscall.h>
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <initializer_list>

#include "base/assertion.h"

namespace cudacheck {
namespace {

constexpr unsigned kSecondsForWitness = 5;

constinit std::atomic<void (*)(std::string_view, std::string_view)> the_witness = nullptr;
constinit std::atomic<pid_t> speaker = 0;  // the first thread to give up
constinit std::string_view first_cause, first_way_out;

// The preload interposes _exit, and would try to write a summary.
[[noreturn]] void EndProcess() {
  for (;;) syscall(SYS_exit_group, kIncompleteStatus);
}

[[noreturn]] void EndWithoutWitness(int /*signal*/ = 0) {
  for (const std::string_view text : std::initializer_list<std::string_view>{
           "cudacheck: ", first_cause, "\n  ", first_way_out, "\n"}) {
    syscall(SYS_write, STDERR_FILENO, text.data(), text.size());
  }
  EndProcess();
}

}  // namespace

void GiveUp(std::string_view cause, std::string_view way_out) {
  if (pid_t first = 0; !speaker.compare_exchange_strong(first, gettid())) {
    // Threads tend to fail together. The others leave the first its time.
    for (unsigned left = kSecondsForWitness; first != gettid() && left != 0;) left = sleep(left);
    EndWithoutWitness();
  }
  first_cause = cause;
  first_way_out = way_out;
  const auto witness = the_witness.load();
  if (witness == nullptr) EndWithoutWitness();
  sigset_t alarm_only;
  sigemptyset(&alarm_only);
  sigaddset(&alarm_only, SIGALRM);
  std::signal(SIGALRM, EndWithoutWitness);
  pthread_sigmask(SIG_UNBLOCK, &alarm_only, nullptr);
  alarm(kSecondsForWitness);
  witness(cause, way_out);
  EndProcess();
}

void SetWitness(void (*witness)(std::string_view, std::string_view)) { the_witness = witness; }

}  // namespace cudacheck
