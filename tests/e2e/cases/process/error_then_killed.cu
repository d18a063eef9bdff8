// An error is on record at once: SIGKILL does not lose it.
// status: 137
// summary: none
#include <csignal>
#include <cstdlib>
#include <unistd.h>
int main() {
    void *d;
    cudaMalloc(&d, 64);
    cudaMemset(d, 0, 65); // expect: out-of-bounds
    raise(SIGKILL);
}
