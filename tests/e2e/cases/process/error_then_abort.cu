// An error is on record at once: abort does not lose it.
// status: 134
// summary: incomplete
#include <csignal>
#include <cstdlib>
#include <unistd.h>
int main() {
    void *d;
    cudaMalloc(&d, 64);
    cudaMemset(d, 0, 65); // expect: out-of-bounds
    abort();
}
