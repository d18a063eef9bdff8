// The first thread to get a lock keeps it.
// devices: cpu
#include <cstdio>

__device__ int lock;

__global__ void Enter() {
  while (atomicCAS(&lock, 0, 1)) continue;  // expect: deadlock
#ifdef FIXED
  atomicExch(&lock, 0);
#endif
}

int main() {
  Enter<<<4, 40>>>();
  puts(cudaDeviceSynchronize() == cudaSuccess ? "ok" : "failed");
}
