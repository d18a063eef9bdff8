// A child that was forked after CUDA started makes a CUDA call.
// says: fork before the first CUDA call
#include <cstdlib>
#include <sys/wait.h>
#include <unistd.h>
int main() {
    void *d;
    cudaMalloc(&d, 64);
    if (fork() == 0) {
        cudaMemset(d, 0, 64); // expect: api-error
        exit(0);
    }
    int status;
    wait(&status);
    cudaFree(d);
    return WEXITSTATUS(status);
}
