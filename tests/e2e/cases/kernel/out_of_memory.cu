// The race check finds no room for its shadow. The running kernel's fault is kept.
// devices: cpu
// status: 125
// says: the CPU device ran out of memory
// says: incomplete
// summary: incomplete
#include <sys/resource.h>
#include <unistd.h>

#include <fstream>

__global__ void Shift(const int* in, int* data) {
  const int first = in[threadIdx.x + 1];  // expect: out-of-bounds
  data[threadIdx.x] += first;
}

int main() {
  int *in, *data;
  cudaMalloc(&in, 32 * sizeof(int));
  cudaMalloc(&data, 32 * sizeof(int));
  rlim_t pages = 0;
  std::ifstream("/proc/self/statm") >> pages;
  const rlim_t bytes = pages * getpagesize() + (80 << 20);
  const rlimit limit{bytes, bytes};
  setrlimit(RLIMIT_AS, &limit);
  Shift<<<1, 32>>>(in, data);
  cudaDeviceSynchronize();
}
