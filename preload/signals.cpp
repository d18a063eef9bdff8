#include "preload/signals.h"

#include <algorithm>
#include <array>
#include <cerrno>
#include <csignal>

#include "base/address_space.h"
#include "base/assertion.h"
#include "base/inside_checker.h"
#include "preload/host_faults.h"
#include "preload/interpose.h"
#include "preload/session.h"
#include "preload/signal_masks.h"
#include "preload/x86_64/abi.h"

namespace cudacheck {
namespace {

using SignalAction = struct sigaction;

// The handler of SIGSEGV is always ours. The other signals are caught only while they
// have their default action, so that a process that dies of one leaves a summary.
constexpr std::array kWatched{SIGSEGV, SIGTRAP, SIGBUS,  SIGFPE, SIGILL,  SIGABRT, SIGTERM,
                              SIGINT,  SIGXCPU, SIGPIPE, SIGHUP, SIGQUIT, SIGALRM};

constinit NextFunction<int(int, const SignalAction*, SignalAction*)> next_sigaction("sigaction");
constinit NextFunction<sighandler_t(int, sighandler_t)> next_signal("signal");
constinit std::atomic<bool> watching_signals = false;
// What the program believes to be installed. It has no lock, because signal handlers read it.
constinit std::array<SignalAction, NSIG> programs_actions{};

bool IsWatched(int signal) {
  return watching_signals && std::ranges::find(kWatched, signal) != kWatched.end();
}
bool IsFunction(const SignalAction& action) {
  return action.sa_handler != SIG_DFL && action.sa_handler != SIG_IGN;
}

void Die(int signal, const siginfo_t& info) {
  const InsideChecker inside;
  Session::Prepared()->OnFatalSignal(signal);
  const SignalAction by_default{};
  next_sigaction.get()(signal, &by_default, nullptr);
  // A faulting instruction runs again, so the core dump shows the real fault.
  const bool repeats = info.si_code > 0 && (signal == SIGSEGV || signal == SIGBUS ||
                                            signal == SIGFPE || signal == SIGILL);
  if (!repeats) raise(signal);
}

CUDACHECK_SIGNAL_HANDLER void Handle(int signal, siginfo_t* info, void* raw_context) {
  const int programs_errno = errno;
  auto& context = *static_cast<ucontext_t*>(raw_context);
  const bool from_hardware = info->si_code > 0;
  if (signal == SIGSEGV && !from_hardware && PostponeIfBlocked(*info, context)) return;
  const bool is_blocked = signal == SIGSEGV && ProgramBlocksFaults(context);
  const SignalAction action = is_blocked ? SignalAction{} : programs_actions[signal];
  Session* session = from_hardware ? Session::Running() : nullptr;
  const bool ours = session != nullptr && signal == SIGSEGV &&
                    OnSegmentationFault(*session, *info, context, IsFunction(action));
  errno = programs_errno;
  if (ours || (action.sa_handler == SIG_IGN && !from_hardware)) return;
  if (!IsFunction(action)) return Die(signal, *info);
  if ((action.sa_flags & SA_RESETHAND) != 0) programs_actions[signal] = {};
  // The handler may fault in its turn, or leave by longjmp and so keep its mask.
  if (signal == SIGSEGV) UnblockFaults();
  if ((action.sa_flags & SA_SIGINFO) != 0) return action.sa_sigaction(signal, info, raw_context);
  action.sa_handler(signal);
}

int Install(int signal, const SignalAction& programs) {
  programs_actions[signal] = programs;
  if (signal != SIGSEGV && programs.sa_handler != SIG_DFL) {
    return next_sigaction.get()(signal, &programs, nullptr);
  }
  // The program's mask and flags stay, so that its handler runs as it would alone.
  SignalAction ours = programs;
  ours.sa_sigaction = &Handle;
  ours.sa_flags = (programs.sa_flags | SA_SIGINFO) & ~SA_RESETHAND;
  if (!IsFunction(programs)) ours.sa_flags |= SA_ONSTACK;
  return next_sigaction.get()(signal, &ours, nullptr);
}

sighandler_t InstallHandler(int signal, sighandler_t handler, int flags) {
  SignalAction action{}, old{};
  action.sa_handler = handler;
  action.sa_flags = flags;
  return sigaction(signal, &action, &old) == 0 ? old.sa_handler : SIG_ERR;
}

// After a stack overflow a handler needs a stack of its own. Only the thread that starts CUDA is
// given one.
void ProvideSignalStack() {
  constexpr size_t kBytes = 8 << 20;
  stack_t stack{};
  if (sigaltstack(nullptr, &stack) != 0 || (stack.ss_flags & SS_DISABLE) == 0) return;
  stack = {.ss_sp = MapApart(kBytes), .ss_size = kBytes};
  if (stack.ss_sp != nullptr) sigaltstack(&stack, nullptr);
}

}  // namespace

void WatchSignals() {
  // A second call would take our own handlers for the program's.
  CHECK(!watching_signals);
  ProvideSignalStack();
  for (const int signal : kWatched) {
    SignalAction current{};
    next_sigaction.get()(signal, nullptr, &current);
    Install(signal, current);
  }
  watching_signals = true;
}

CUDACHECK_EXPORT int sigaction(int signal, const SignalAction* action, SignalAction* old) noexcept {
  SignalAction previous{};
  if (next_sigaction.get()(signal, nullptr, &previous) != 0) return -1;
  if (previous.sa_sigaction == &Handle) previous = programs_actions[signal];
  previous.sa_mask = ProgramsMask(previous.sa_mask);
  if (action != nullptr) {
    SignalAction real = *action;
    real.sa_mask = RealMask(real.sa_mask);
    if ((IsWatched(signal) ? Install(signal, real)
                           : next_sigaction.get()(signal, &real, nullptr)) != 0)
      return -1;
  }
  if (old != nullptr) *old = previous;
  return 0;
}

CUDACHECK_EXPORT sighandler_t signal(int number, sighandler_t handler) noexcept {
  return IsWatched(number) ? InstallHandler(number, handler, SA_RESTART)
                           : next_signal.get()(number, handler);
}

// glibc's header turns `signal` into this under -std=c11 and its like.
CUDACHECK_EXPORT sighandler_t __sysv_signal(int number, sighandler_t handler) noexcept {
  return InstallHandler(number, handler, SA_RESETHAND | SA_NODEFER);
}

// The C library's other ways to set a handler would reach its sigaction past ours.
CUDACHECK_EXPORT int __sigaction(int number, const SignalAction* action, SignalAction* old) {
  return sigaction(number, action, old);
}
CUDACHECK_EXPORT sighandler_t bsd_signal(int number, sighandler_t handler) noexcept {
  return signal(number, handler);
}
CUDACHECK_EXPORT sighandler_t ssignal(int number, sighandler_t handler) noexcept {
  return signal(number, handler);
}
CUDACHECK_EXPORT sighandler_t sysv_signal(int number, sighandler_t handler) noexcept {
  return __sysv_signal(number, handler);
}
CUDACHECK_EXPORT int sigignore(int number) noexcept {
  return InstallHandler(number, SIG_IGN, 0) == SIG_ERR ? -1 : 0;
}
CUDACHECK_EXPORT sighandler_t sigset(int number, sighandler_t handler) noexcept {
  SignalAction action{}, old{};
  action.sa_handler = handler;
  const bool holds = handler == SIG_HOLD;
  if (sigaction(number, holds ? nullptr : &action, &old) != 0) return SIG_ERR;
  sigset_t one, before;
  sigemptyset(&one);
  sigaddset(&one, number);
  pthread_sigmask(holds ? SIG_BLOCK : SIG_UNBLOCK, &one, &before);
  return sigismember(&before, number) == 1 ? SIG_HOLD : old.sa_handler;
}

}  // namespace cudacheck
