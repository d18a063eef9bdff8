// An error is on record at once: _exit(0) does not hide it.
// status: 1
#include <csignal>
#include <cstdlib>
#include <unistd.h>
int main() {
    void *d;
    cudaMalloc(&d, 64);
    cudaMemset(d, 0, 65); // expect: out-of-bounds
    _exit(0);
}
