// The program's own handlers, set before and after ours and on a small stack, get their faults but not CUDA's.
// prints: own faults: 2
// status: 1
#include <csetjmp>
#include <csignal>
#include <cstdio>
#include <unistd.h>
static sigjmp_buf back;
static volatile int faults;
static void first(int) { faults = faults + 1; siglongjmp(back, 1); }
static void second(int, siginfo_t *info, void *) { if (info->si_addr == nullptr) first(0); _exit(0); }
static void fault() { if (sigsetjmp(back, 1) == 0) *(volatile int *)nullptr = 1; }
int main() {
    signal(SIGSEGV, first);
    int *d;
    cudaMalloc(&d, 64);
    fault();
    static char small[16384];
    stack_t stack = {small, 0, sizeof small};
    sigaltstack(&stack, nullptr);
    struct sigaction action = {}, old;
    action.sa_sigaction = second;
    action.sa_flags = SA_SIGINFO | SA_ONSTACK;
    sigaction(SIGSEGV, &action, &old);
    if (old.sa_handler == first) fault();
    printf("own faults: %d\n", faults);
    d[3] = 1; // expect: host-deref
}
