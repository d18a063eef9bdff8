#include "preload/signals.h"

#include <sys/mman.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <csignal>

#include "base/assertion.h"
#include "preload/host_faults.h"
#include "preload/interpose.h"
#include "preload/session.h"

namespace cudacheck {
namespace {

using SignalAction = struct sigaction;

// The handlers of SIGSEGV and SIGTRAP are always ours. The other signals are caught only while they
// have their default action, so that a process that dies of one leaves a summary.
constexpr std::array kWatched{SIGSEGV, SIGTRAP, SIGBUS,  SIGFPE, SIGILL,  SIGABRT, SIGTERM,
                              SIGINT,  SIGXCPU, SIGPIPE, SIGHUP, SIGQUIT, SIGALRM};

constinit NextFunction<int(int, const SignalAction*, SignalAction*)> next_sigaction("sigaction");
constinit NextFunction<sighandler_t(int, sighandler_t)> next_signal("signal"),
    next_sysv_signal("__sysv_signal");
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
  Session::Prepared()->OnFatalSignal(signal);
  const SignalAction by_default{};
  next_sigaction.get()(signal, &by_default, nullptr);
  // A faulting instruction runs again, so the core dump shows the real fault.
  const bool repeats = info.si_code > 0 && (signal == SIGSEGV || signal == SIGBUS ||
                                            signal == SIGFPE || signal == SIGILL);
  if (!repeats) raise(signal);
}

void Handle(int signal, siginfo_t* info, void* raw_context) {
  const int programs_errno = errno;
  const SignalAction action = programs_actions[signal];
  auto& context = *static_cast<ucontext_t*>(raw_context);
  const bool from_hardware = info->si_code > 0;
  Session* session = from_hardware ? Session::Running() : nullptr;
  HostWatch* watch = session != nullptr ? session->device().host_watch() : nullptr;
  const bool ours =
      session != nullptr &&
      ((signal == SIGSEGV && OnSegmentationFault(*session, *info, context, IsFunction(action))) ||
       (signal == SIGTRAP && watch != nullptr && watch->OnTrap(context)));
  errno = programs_errno;
  if (ours || (action.sa_handler == SIG_IGN && !from_hardware)) return;
  if (!IsFunction(action)) return Die(signal, *info);
  if ((action.sa_flags & SA_RESETHAND) != 0) programs_actions[signal] = {};
  if ((action.sa_flags & SA_SIGINFO) != 0) return action.sa_sigaction(signal, info, raw_context);
  action.sa_handler(signal);
}

int Install(int signal, const SignalAction& programs) {
  programs_actions[signal] = programs;
  if (signal != SIGSEGV && signal != SIGTRAP && programs.sa_handler != SIG_DFL) {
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
  stack = {.ss_sp = mmap(nullptr, kBytes, PROT_READ | PROT_WRITE,
                         MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_STACK, -1, 0),
           .ss_size = kBytes};
  if (stack.ss_sp != MAP_FAILED) sigaltstack(&stack, nullptr);
}

}  // namespace

void PrepareToWatchSignals() { next_sigaction.get(); }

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
  if (!IsWatched(signal)) return next_sigaction.get()(signal, action, old);
  SignalAction previous{};
  next_sigaction.get()(signal, nullptr, &previous);
  if (previous.sa_sigaction == &Handle) previous = programs_actions[signal];
  const int status = action == nullptr ? 0 : Install(signal, *action);
  if (old != nullptr) *old = previous;
  return status;
}

CUDACHECK_EXPORT sighandler_t signal(int number, sighandler_t handler) noexcept {
  return IsWatched(number) ? InstallHandler(number, handler, SA_RESTART)
                           : next_signal.get()(number, handler);
}

// glibc's header turns `signal` into this under -std=c11 and its like.
CUDACHECK_EXPORT sighandler_t __sysv_signal(int number, sighandler_t handler) noexcept {
  return IsWatched(number) ? InstallHandler(number, handler, SA_RESETHAND | SA_NODEFER)
                           : next_sysv_signal.get()(number, handler);
}

}  // namespace cudacheck
