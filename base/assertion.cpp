#include "base/assertion.h"

#include <sys/syscall.h>
#include <unistd.h>

#include <atomic>
#include <csignal>

#include "absl/strings/str_format.h"
#include "base/give_up.h"
#include "base/text.h"

namespace cudacheck {
namespace {

constexpr unsigned kSecondsForWitness = 5;

constinit std::atomic<void (*)(std::string_view)> check_witness = nullptr;

// The preload interposes _exit, and would try to write a summary.
[[noreturn]] void EndProcess(int /*signal*/ = 0) {
  for (;;) syscall(SYS_exit_group, kIncompleteStatus);
}

}  // namespace

void FailCheck(const char* condition, const char* file, int line) {
  char cause[400], text[600];
  absl::SNPrintF(cause, sizeof cause, "internal error: %s does not hold at %s:%d", condition,
                 BaseName(file).data(), line);
  const int length =
      absl::SNPrintF(text, sizeof text,
                     "cudacheck: %s\n  This is a bug in cudacheck %s, not in your program. Please "
                     "report it, with this text and the program.\n",
                     cause, CUDACHECK_VERSION);
  syscall(SYS_write, STDERR_FILENO, text, length);
  if (const auto witness = check_witness.exchange(nullptr)) {
    std::signal(SIGALRM, EndProcess);
    alarm(kSecondsForWitness);
    witness(cause);
  }
  EndProcess();
}

void SetCheckWitness(void (*witness)(std::string_view)) { check_witness = witness; }

}  // namespace cudacheck
