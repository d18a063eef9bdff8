// Correct: the program's handler catches its own stack overflow on its own alternate stack.
#include <csetjmp>
#include <csignal>
#include <cstdio>
#include <sys/resource.h>
static sigjmp_buf back;
static int descend(volatile char *above) {
    volatile char here[1024] = {above[0]};
    return here[0] ? 0 : descend(here) + here[1];
}
int main() {
    cudaFree(nullptr);
    rlimit limit = {1 << 23, 1 << 23};
    setrlimit(RLIMIT_STACK, &limit);
    static char spare[32768];
    stack_t stack = {spare, 0, sizeof spare};
    sigaltstack(&stack, nullptr);
    struct sigaction action = {};
    action.sa_handler = [](int) { siglongjmp(back, 1); };
    action.sa_flags = SA_ONSTACK;
    sigaction(SIGSEGV, &action, nullptr);
    volatile char top = 0;
    puts(sigsetjmp(back, 1) != 0 ? "ok" : descend(&top) ? "wrong" : "never");
}
