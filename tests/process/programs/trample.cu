// Usage: trample SIZE. Overruns a malloc block of that size until the memory ends, and then makes
// a mistake that takes much of the checker to report.
#include <unistd.h>

#include <csetjmp>
#include <csignal>
#include <cstdlib>

__global__ void fill(int* values) { values[threadIdx.x] = 1; }

int main(int, char** argv) {
  const size_t size = atol(argv[1]);
  int* values;
  volatile char* before = static_cast<char*>(malloc(size));
  cudaMalloc(&values, 100 << 10);
  fill<<<1, 32>>>(values);
  cudaDeviceSynchronize();
  // Small blocks lie in the order of their allocation, and large ones in the reverse.
  const bool is_small = size < 1 << 16;
  volatile char* block = is_small ? before : static_cast<char*>(malloc(size));
  volatile char* end = is_small ? static_cast<char*>(sbrk(0)) : before;
  static sigjmp_buf stop;
  signal(SIGSEGV, [](int) { siglongjmp(stop, 1); });
  if (sigsetjmp(stop, 1) == 0) {
    while (block < end) *block++ = 0x41;
  }
  signal(SIGSEGV, SIG_DFL);
  cudaFree(values);
  fill<<<1, 32>>>(values);
  cudaDeviceSynchronize();
}
