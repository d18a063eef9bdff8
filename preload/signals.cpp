#include "preload/signals.h"

#include <sys/mman.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <csignal>

#include "preload/host_faults.h"
#include "preload/interpose.h"
#include "preload/session.h"

namespace cudacheck {
namespace {

using Action = struct sigaction;

// Besides the first two, a signal is ours only while it would end the process: for the summary.
constexpr std::array kWatched{SIGSEGV, SIGTRAP, SIGBUS,  SIGFPE, SIGILL,  SIGABRT, SIGTERM,
                              SIGINT,  SIGXCPU, SIGPIPE, SIGHUP, SIGQUIT, SIGALRM};

constinit NextFunction<int(int, const Action*, Action*)> next_sigaction("sigaction");
constinit NextFunction<sighandler_t(int, sighandler_t)> next_signal("signal"),
    next_sysv_signal("__sysv_signal");
constinit std::atomic<bool> watching_signals = false;
// What the program believes to be installed. As unguarded as a handler's own state must be.
constinit std::array<Action, NSIG> programs_actions{};

bool IsWatched(int signal) {
  return watching_signals && std::ranges::find(kWatched, signal) != kWatched.end();
}
bool IsFunction(const Action& action) {
  return action.sa_handler != SIG_DFL && action.sa_handler != SIG_IGN;
}

void Die(int signal, const siginfo_t& info) {
  Session::Prepared()->OnFatalSignal(signal);
  const Action by_default{};
  next_sigaction.get()(signal, &by_default, nullptr);
  // A faulting instruction runs again, so the core dump shows the real fault.
  const bool repeats = info.si_code > 0 && (signal == SIGSEGV || signal == SIGBUS ||
                                            signal == SIGFPE || signal == SIGILL);
  if (!repeats) raise(signal);
}

void Handle(int signal, siginfo_t* info, void* raw_context) {
  const int programs_errno = errno;
  const Action action = programs_actions[signal];
  auto& context = *static_cast<ucontext_t*>(raw_context);
  const bool from_hardware = info->si_code > 0;
  Session* session = from_hardware ? Session::Running() : nullptr;
  const bool ours =
      session != nullptr &&
      ((signal == SIGSEGV && OnSegmentationFault(*session, *info, context, IsFunction(action))) ||
       (signal == SIGTRAP && session->device().OnTrap(context)));
  errno = programs_errno;
  if (ours || (action.sa_handler == SIG_IGN && !from_hardware)) return;
  if (!IsFunction(action)) return Die(signal, *info);
  if ((action.sa_flags & SA_RESETHAND) != 0) programs_actions[signal] = {};
  if ((action.sa_flags & SA_SIGINFO) != 0) return action.sa_sigaction(signal, info, raw_context);
  action.sa_handler(signal);
}

int Install(int signal, const Action& programs) {
  programs_actions[signal] = programs;
  if (signal != SIGSEGV && signal != SIGTRAP && programs.sa_handler != SIG_DFL) {
    return next_sigaction.get()(signal, &programs, nullptr);
  }
  // The program's mask and flags stay, so that its handler runs as it would alone.
  Action ours = programs;
  ours.sa_sigaction = &Handle;
  ours.sa_flags = (programs.sa_flags | SA_SIGINFO) & ~SA_RESETHAND;
  if (!IsFunction(programs)) ours.sa_flags |= SA_ONSTACK;
  return next_sigaction.get()(signal, &ours, nullptr);
}

sighandler_t InstallHandler(int signal, sighandler_t handler, int flags) {
  Action action{}, old{};
  action.sa_handler = handler;
  action.sa_flags = flags;
  return sigaction(signal, &action, &old) == 0 ? old.sa_handler : SIG_ERR;
}

// A stack overflow leaves a handler no room. Only the thread that starts CUDA gets this one.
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

void WatchSignals() {
  ProvideSignalStack();
  for (const int signal : kWatched) {
    Action current{};
    next_sigaction.get()(signal, nullptr, &current);
    Install(signal, current);
  }
  watching_signals = true;
}

CUDACHECK_EXPORT int sigaction(int signal, const Action* action, Action* old) noexcept {
  if (!IsWatched(signal)) return next_sigaction.get()(signal, action, old);
  Action previous{};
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

// What `signal` means in strict C.
CUDACHECK_EXPORT sighandler_t __sysv_signal(int number, sighandler_t handler) noexcept {
  return IsWatched(number) ? InstallHandler(number, handler, SA_RESETHAND | SA_NODEFER)
                           : next_sysv_signal.get()(number, handler);
}

}  // namespace cudacheck
