#include "preload/life_cycle.h"

#include <sys/syscall.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>

#include "base/allocating_apart.h"
#include "base/exhaustion.h"
#include "base/inside_checker.h"
#include "preload/interpose.h"
#include "preload/modules.h"
#include "preload/running_test.h"
#include "preload/session.h"

namespace cudacheck {
namespace {

constexpr unsigned kSecondsToFinish = 20;

constinit NextFunction<void(int)> next_exit("exit");
constinit NextFunction<void(int)> next_quick_exit("quick_exit");
constinit volatile sig_atomic_t status_if_stuck = 0;

// No exit handler can be sure to run first, since libraries register theirs as they are loaded. But
// the exiting thread's own destructors come before them all.
void WatchStartOfExit() {
  struct Watch {
    ~Watch() {
      const InsideChecker inside;
      ForgetGoogleTest();
      if (Session* session = Session::Running()) session->device().BeforeExitHandlers();
    }
  };
  const InsideChecker inside;
  static thread_local const Watch kWatch;
}

int VerdictAtExit(uint8_t program_status) {
  const InsideChecker inside;
  Session* session = Session::Prepared();
  if (session == nullptr || !session->is_forked_child()) InspectOtherModules(Moment::kExit);
  session = Session::Prepared();
  return session != nullptr ? session->OnExit(program_status) : program_status;
}

void OnExit(int status) {
  const auto program_status = static_cast<uint8_t>(status);  // what the parent would see
  const int verdict = VerdictAtExit(program_status);
  // glibc lets a handler call exit: it runs the remaining ones and flushes, with the new status.
  if (verdict != program_status) std::exit(verdict);
}

int StatusWithoutHandlers(int status) {
  Session* session = Session::Prepared();
  if (session == nullptr || !session->has_spoken()) return status;
  const InsideChecker inside;
  const auto program_status = static_cast<uint8_t>(status);
  // The program may be in a signal handler that interrupted malloc.
  ExitWithin(program_status != 0 ? program_status : kIncompleteStatus);
  return session->OnImmediateExit(program_status);
}

constexpr Core kCore{.on_module_init =
                         [](Address address) {
                           const InsideChecker inside;
                           OnModuleInit(address);
                         },
                     .on_start =
                         [] {
                           const InsideChecker inside;
                           InspectOtherModules(Moment::kStart);
                         },
                     .on_exit = OnExit,
                     .on_exhaustion = OnHeapExhausted};

}  // namespace

CUDACHECK_EXPORT const Core* cudacheck_connect_core(const Front& front) {
  the_front = front;
  InsideChecker::Connect(front.exchange_inside);
  AllocatingApart::Connect(front.exchange_apart);
  ReserveMemoryForLastReport();
  Session::TheOptions();
  if (gettid() == getpid()) WatchStartOfExit();  // for a return from main
  return &kCore;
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

CUDACHECK_EXPORT void exit(int status) noexcept {
  WatchStartOfExit();
  next_exit.get()(status);
  ExitNow(status);
}

CUDACHECK_EXPORT void _exit(int status) { ExitNow(StatusWithoutHandlers(status)); }

CUDACHECK_EXPORT void _Exit(int status) noexcept { ExitNow(StatusWithoutHandlers(status)); }

CUDACHECK_EXPORT void quick_exit(int status) noexcept {
  const int verdict = StatusWithoutHandlers(status);
  if (Session::Running() != nullptr) alarm(0);
  next_quick_exit.get()(verdict);
  ExitNow(verdict);
}

}  // namespace cudacheck
