#include "preload/life_cycle.h"

#include <sys/syscall.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>

#include "preload/interpose.h"
#include "preload/modules.h"
#include "preload/session.h"

namespace cudacheck {
namespace {

constexpr unsigned kSecondsToFinish = 20;

constinit NextFunction<void(int)> next_quick_exit("quick_exit");
constinit std::atomic<bool> watching_exit = false;
constinit volatile sig_atomic_t status_if_stuck = 0;

void OnExit(int status, void*) {
  Session* session = Session::Prepared();
  if (session == nullptr || !session->is_forked_child()) InspectOtherModules(Moment::kExit);
  session = Session::Prepared();
  if (session == nullptr) return;
  const auto program_status = static_cast<uint8_t>(status);  // what the parent would see
  const int verdict = session->OnExit(program_status);
  // glibc lets a handler call exit: it runs the remaining ones and flushes, with the new status.
  if (verdict != program_status) std::exit(verdict);
}

int StatusWithoutHandlers(int status) {
  Session* session = Session::Prepared();
  if (session == nullptr || !session->has_spoken()) return status;
  const auto program_status = static_cast<uint8_t>(status);
  // The program may be in a signal handler that interrupted malloc.
  ExitWithin(program_status != 0 ? program_status : kIncompleteStatus);
  return session->OnImmediateExit(program_status);
}

[[gnu::constructor]] void OnLoad() {
  Session::TheOptions();
  WatchExit();
  InspectOtherModules(Moment::kStart);
}

}  // namespace

// Registered before the loader's own handler, which runs the libraries' destructors.
void WatchExit() {
  if (!watching_exit.exchange(true)) on_exit(&OnExit, nullptr);
}

void ExitWithin(int status) {
  status_if_stuck = status;
  struct sigaction action = {};
  action.sa_handler = [](int) { ExitNow(status_if_stuck); };
  sigaction(SIGALRM, &action, nullptr);
  sigaddset(&action.sa_mask, SIGALRM);
  pthread_sigmask(SIG_UNBLOCK, &action.sa_mask, nullptr);
  alarm(kSecondsToFinish);
}

void ExitNow(int status) {
  for (;;) syscall(SYS_exit_group, status);
}

// The start files of every executable and library call this, if anyone defines it, just before
// that module's constructors. It is the one moment at which a runtime that arrives by dlopen is
// loaded but has not yet registered its kernels, and it leaves dlopen's search rules alone.
CUDACHECK_EXPORT void __gmon_start__() {
  const int programs_errno = errno;
  OnModuleInit(reinterpret_cast<Address>(__builtin_return_address(0)));
  errno = programs_errno;
}

CUDACHECK_EXPORT void _exit(int status) { ExitNow(StatusWithoutHandlers(status)); }

CUDACHECK_EXPORT void _Exit(int status) noexcept { ExitNow(StatusWithoutHandlers(status)); }

CUDACHECK_EXPORT void quick_exit(int status) noexcept {
  const int verdict = StatusWithoutHandlers(status);
  if (Session::Running() != nullptr) alarm(0);
  next_quick_exit.get()(verdict);
  ExitNow(verdict);
}

// AddressSanitizer refuses to start behind a preload, and its shadow gap is where CUDA maps memory.
CUDACHECK_EXPORT const char* __asan_default_options() {
  return "verify_asan_link_order=0:protect_shadow_gap=0";
}

}  // namespace cudacheck
