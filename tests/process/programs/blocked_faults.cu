// Blocks SIGSEGV, or replaces its handler, in the way that the first argument names. It then reads
// device memory or, with a second argument, a pointer that is none of CUDA's.
#include <poll.h>
#include <pthread.h>
#include <sys/epoll.h>
#include <sys/select.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cassert>
#include <csetjmp>
#include <csignal>
#include <cstdio>
#include <string>
#include <thread>

#pragma GCC diagnostic ignored "-Wdeprecated-declarations"
extern "C" sighandler_t bsd_signal(int, sighandler_t);

static int* volatile pointer;
static sigjmp_buf back;

static void Read(int = 0) { printf("read %d\n", *pointer); }
static void Complain(int) { _exit(write(1, "own handler\n", 12) > 0 ? 3 : 4); }

static bool IsBlocked(int signal) {
  sigset_t now;
  pthread_sigmask(SIG_BLOCK, nullptr, &now);
  return sigismember(&now, signal) == 1;
}

static void ReadBlocked() {
  assert(IsBlocked(SIGSEGV));
  Read();
}

// The program sees what it has set, and a SIGSEGV that is only sent waits its turn.
static void UseMasksCorrectly(const sigset_t& all) {
  sigset_t before, pending, others = all;
  sigdelset(&others, SIGSEGV);
  sigprocmask(SIG_SETMASK, &others, &before);
  assert(!IsBlocked(SIGSEGV) && IsBlocked(SIGTERM) && !sigismember(&before, SIGSEGV));
  if (sigsetjmp(back, 1) == 0) {
    sighold(SIGSEGV);
    siglongjmp(back, 1);
  }
  assert(!IsBlocked(SIGSEGV));

  static volatile sig_atomic_t handled;
  struct sigaction action = {}, seen;
  action.sa_handler = [](int) { handled = handled + 1; };
  action.sa_mask = all;
  for (const int signal : {SIGUSR1, SIGSEGV}) {
    sigaction(signal, &action, nullptr);
    sigaction(signal, nullptr, &seen);
    assert(seen.sa_handler == action.sa_handler && sigismember(&seen.sa_mask, SIGSEGV));
  }
  sigprocmask(SIG_BLOCK, &all, nullptr);
  raise(SIGSEGV);
  sigpending(&pending);
  assert(handled == 0 && sigismember(&pending, SIGSEGV));
  assert(sigset(SIGSEGV, action.sa_handler) == SIG_HOLD);
  assert(handled == 1 && !IsBlocked(SIGSEGV));
  sigprocmask(SIG_BLOCK, &all, nullptr);
  kill(getpid(), SIGSEGV);
  int taken = 0;
  sigwait(&all, &taken);
  assert(taken == SIGSEGV && handled == 1);
  puts("masks are right");
}

int main(int argc, char** argv) {
  const std::string way = argv[1];
  sigset_t all, all_but_one;
  sigfillset(&all);
  all_but_one = all;
  sigdelset(&all_but_one, SIGUSR1);
  if (way == "before_cuda") sigprocmask(SIG_BLOCK, &all, nullptr);
  if (way == "system_call") syscall(SYS_rt_sigprocmask, SIG_BLOCK, &all, nullptr, 8);
  int* device;
  cudaMalloc(&device, sizeof *device);
  pointer = argc > 2 ? nullptr : device;

  if (way == "none") {
    UseMasksCorrectly(all);
    return cudaFree(device);
  }
  if (way == "sigprocmask") sigprocmask(SIG_SETMASK, &all, nullptr), signal(SIGSEGV, Complain);
  if (way == "sighold") sighold(SIGSEGV);
  if (way == "sigblock") sigblock(~0);
  if (way == "sigsetmask") sigsetmask(~0);
  if (way == "sigset_hold") sigset(SIGSEGV, SIG_HOLD);
  if (way == "inherited") {
    pthread_sigmask(SIG_BLOCK, &all, nullptr);
    std::thread(ReadBlocked).join();
  }
  if (way == "thread_attribute") {
    pthread_t thread;
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setsigmask_np(&attributes, &all);
    pthread_create(
        &thread, &attributes, [](void*) -> void* { return ReadBlocked(), nullptr; }, nullptr);
    pthread_join(thread, nullptr);
  }
  if (way == "longjmp") {
    signal(SIGSEGV, [](int) { siglongjmp(back, 1); });
    if (sigsetjmp(back, 0) == 0) raise(SIGSEGV);
  }
  if (IsBlocked(SIGSEGV)) Read();

  if (way == "sigset") sigset(SIGSEGV, Complain), Read();
  if (way == "bsd_signal") bsd_signal(SIGSEGV, Complain), Read();
  if (way == "ssignal") ssignal(SIGSEGV, Complain), Read();
  if (way == "sysv_signal") sysv_signal(SIGSEGV, Complain), Read();
  if (way == "sigignore") sigignore(SIGSEGV), Read();

  // The rest read in the handler of another signal.
  struct sigaction action = {};
  action.sa_handler = [](int) { ReadBlocked(); };
  if (way == "sa_mask") action.sa_mask = all;
  sigaction(SIGUSR1, &action, nullptr);
  sighold(SIGUSR1);
  raise(SIGUSR1);
  epoll_event event;
  if (way == "sa_mask") sigrelse(SIGUSR1);
  if (way == "sigsuspend") sigsuspend(&all_but_one);
  if (way == "ppoll") ppoll(nullptr, 0, nullptr, &all_but_one);
  if (way == "pselect") pselect(0, nullptr, nullptr, nullptr, nullptr, &all_but_one);
  if (way == "epoll_pwait") epoll_pwait(epoll_create1(0), &event, 1, -1, &all_but_one);
  return 2;
}
