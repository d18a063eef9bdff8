#include "preload/signal_masks.h"

#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <cstring>

#include "preload/interpose.h"
#include "preload/x86_64/abi.h"

namespace cudacheck {
namespace {

constexpr int kStandIn = SIGSTKFLT;

constinit NextFunction<int(int, const sigset_t*, sigset_t*)> next_sigmask("pthread_sigmask");
constinit std::atomic<bool> watching_masks = false;
// Whether this thread has blocked the stand-in by way of SIGSEGV. A mask that did not pass here may
// hold it for its own sake, and such a thread must not be denied its handler.
[[gnu::tls_model("initial-exec")]] constinit thread_local bool has_blocked_faults = false;

bool Has(const sigset_t& set, int signal) { return sigismember(&set, signal) == 1; }

int ChangeOne(int how, int signal) {
  sigset_t set;
  sigemptyset(&set);
  return sigaddset(&set, signal) == 0 ? sigprocmask(how, &set, nullptr) : -1;
}

// BSD's masks are the first word of a set.
int ChangeFirstWord(int how, int mask) {
  sigset_t set, old;
  sigemptyset(&set);
  std::memcpy(&set, &mask, sizeof mask);
  sigprocmask(how, &set, &old);
  std::memcpy(&mask, &old, sizeof mask);
  return mask;
}

}  // namespace

void WatchSignalMasks() {
  watching_masks = true;
  UnblockFaults();
}

sigset_t RealMask(sigset_t programs) {
  if (!watching_masks) return programs;
  Has(programs, SIGSEGV) ? sigaddset(&programs, kStandIn) : sigdelset(&programs, kStandIn);
  sigdelset(&programs, SIGSEGV);
  return programs;
}

sigset_t ProgramsMask(sigset_t real) {
  if (watching_masks && Has(real, kStandIn)) sigaddset(&real, SIGSEGV);
  return real;
}

void UnblockFaults() {
  sigset_t real;
  next_sigmask.get()(SIG_BLOCK, nullptr, &real);
  if (Has(real, SIGSEGV)) pthread_sigmask(SIG_SETMASK, &real, nullptr);
}

bool ProgramBlocksFaults(const ucontext_t& context) {
  return has_blocked_faults && Has(context.uc_sigmask, kStandIn);
}

bool PostponeIfBlocked(const siginfo_t& info, ucontext_t& context) {
  if (!Has(context.uc_sigmask, kStandIn)) return false;
  // It is blocked for real now, in this handler and after it.
  sigaddset(&context.uc_sigmask, SIGSEGV);
  next_sigmask.get()(SIG_BLOCK, &context.uc_sigmask, nullptr);
  info.si_code == SI_TKILL ? raise(SIGSEGV) : kill(getpid(), SIGSEGV);
  return true;
}

CUDACHECK_EXPORT int pthread_sigmask(int how, const sigset_t* set, sigset_t* old) noexcept {
  const bool names_faults = set != nullptr && Has(*set, SIGSEGV);
  sigset_t real{}, before{};
  if (set != nullptr) real = RealMask(*set);
  if (names_faults && how == SIG_UNBLOCK) sigaddset(&real, SIGSEGV);
  if (const int error = next_sigmask.get()(how, set != nullptr ? &real : nullptr, &before))
    return error;
  if (names_faults && how != SIG_UNBLOCK && (Has(before, SIGSEGV) || !Has(before, kStandIn)))
    has_blocked_faults = true;
  if (old != nullptr) *old = ProgramsMask(before);
  return 0;
}

CUDACHECK_EXPORT int sigprocmask(int how, const sigset_t* set, sigset_t* old) noexcept {
  const int error = pthread_sigmask(how, set, old);
  if (error != 0) errno = error;
  return error != 0 ? -1 : 0;
}

CUDACHECK_EXPORT int sighold(int signal) noexcept { return ChangeOne(SIG_BLOCK, signal); }
CUDACHECK_EXPORT int sigrelse(int signal) noexcept { return ChangeOne(SIG_UNBLOCK, signal); }
CUDACHECK_EXPORT int sigblock(int mask) noexcept { return ChangeFirstWord(SIG_BLOCK, mask); }
CUDACHECK_EXPORT int sigsetmask(int mask) noexcept { return ChangeFirstWord(SIG_SETMASK, mask); }

// Defines `name`, whose arguments are the words a to f. `mask` is the one that points to a mask for
// a new thread, or for the handlers that run during a wait.
#define CUDACHECK_WITH_MASK(name, mask)                                                      \
  constinit NextFunction<Word(Word, Word, Word, Word, Word, Word)> next_##name(#name);       \
  CUDACHECK_EXPORT Word cudacheck_##name(Word, Word, Word, Word, Word, Word) __asm__(#name); \
  Word cudacheck_##name(Word a, Word b, Word c, Word d, Word e, Word f) {                    \
    sigset_t real;                                                                           \
    if ((mask) != 0) {                                                                       \
      real = RealMask(*static_cast<const sigset_t*>(PointerTo(mask)));                       \
      (mask) = AddressOf(&real);                                                             \
    }                                                                                        \
    return next_##name.get()(a, b, c, d, e, f);                                              \
  }

CUDACHECK_WITH_MASK(pthread_attr_setsigmask_np, b)
CUDACHECK_WITH_MASK(sigsuspend, a)
CUDACHECK_WITH_MASK(ppoll, d)
CUDACHECK_WITH_MASK(__ppoll_chk, d)
CUDACHECK_WITH_MASK(pselect, f)
CUDACHECK_WITH_MASK(epoll_pwait, e)

}  // namespace cudacheck
