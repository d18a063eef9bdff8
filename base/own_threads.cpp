#include "base/own_threads.h"

#include <csignal>
#include <memory>

#include "base/exhaustion.h"
#include "base/inside_checker.h"

namespace cudacheck {
namespace {

constexpr size_t kSmallStackBytes = 2 << 20;

void* RunThread(void* argument) {
  const InsideChecker inside;
  const std::unique_ptr<std::function<void()>> main(static_cast<std::function<void()>*>(argument));
  (*main)();
  return nullptr;
}

}  // namespace

std::optional<pthread_t> TryStartThread(const char* name, StackSize stack,
                                        std::function<void()> main) {
  sigset_t asynchronous, before;
  sigfillset(&asynchronous);
  for (const int fault : {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGTRAP, SIGABRT})
    sigdelset(&asynchronous, fault);
  auto argument = std::make_unique<std::function<void()>>(std::move(main));
  pthread_attr_t small;
  pthread_attr_init(&small);
  pthread_attr_setstacksize(&small, kSmallStackBytes);

  pthread_t thread;
  pthread_sigmask(SIG_SETMASK, &asynchronous, &before);
  // The program's thread-local variables lie on the stack too, and may not fit on a small one.
  const bool started = (stack == StackSize::kSmall &&
                        pthread_create(&thread, &small, RunThread, argument.get()) == 0) ||
                       pthread_create(&thread, nullptr, RunThread, argument.get()) == 0;
  pthread_sigmask(SIG_SETMASK, &before, nullptr);
  pthread_attr_destroy(&small);
  if (!started) return std::nullopt;
  static_cast<void>(argument.release());
  pthread_setname_np(thread, name);
  return thread;
}

void StartThread(const char* name, std::function<void()> main) {
  const std::optional<pthread_t> thread = TryStartThread(name, StackSize::kUsual, std::move(main));
  if (!thread) RunOutOf(Resource::kThreads);
  pthread_detach(*thread);
}

}  // namespace cudacheck
