// Correct: children are forked before and after CUDA starts. What they inherit is not their leak.
#include <cstdio>
#include <cstdlib>
#include <sys/wait.h>
#include <unistd.h>
static bool succeeds(pid_t child) {
    int status = 1;
    return waitpid(child, &status, 0) == child && status == 0;
}
static bool uses_cuda() {
    void *d;
    return cudaMalloc(&d, 64) == cudaSuccess && cudaFree(d) == cudaSuccess;
}
int main(int argc, char **argv) {
    if (argc > 1) return !uses_cuda();
    pid_t child = fork();
    if (child == 0) exit(!uses_cuda());
    bool good = succeeds(child);
    void *d;
    cudaMalloc(&d, 64);
    if ((child = fork()) == 0) exit(0);
    good &= succeeds(child);
    if ((child = fork()) == 0) _exit(execl(argv[0], argv[0], "child", nullptr));
    good &= succeeds(child);
    if ((child = vfork()) == 0) _exit(0);
    good &= succeeds(child) && system("true") == 0 && cudaFree(d) == cudaSuccess;
    puts(good ? "ok" : "wrong");
}
