// The race check finds no room for its shadow. The running kernel's fault is kept.
// devices: cpu
// status: 125
// says: the CPU device ran out of memory
// says: ulimit -v
// says: incomplete
// summary: incomplete
#include <sys/resource.h>
#include <unistd.h>

#include <fstream>

constexpr int kCount = 16 << 20;

__global__ void Shift(const int* in, int* data) {
  const int first = in[threadIdx.x + 1];  // expect: out-of-bounds
  for (int i = threadIdx.x; i < kCount; i += blockDim.x) data[i] += first;
}

int main() {
  int *in, *data;
  cudaMalloc(&in, 32 * sizeof(int));
  cudaMalloc(&data, kCount * sizeof(int));
  cudaMemset(in, 0, 32 * sizeof(int));
  cudaMemset(data, 0, kCount * sizeof(int));
  rlim_t pages = 0;
  std::ifstream("/proc/self/statm") >> pages;
  const rlim_t bytes = pages * getpagesize() + (24 << 20);
  const rlimit limit{bytes, bytes};
  setrlimit(RLIMIT_AS, &limit);
  Shift<<<1, 32>>>(in, data);
  cudaDeviceSynchronize();
}
