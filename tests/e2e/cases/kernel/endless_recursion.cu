// A recursion steps over its base case.
// nvcc: -G
// devices: cpu
#include <cstdio>

__device__ int Depth(int n) {
  return n == 0 ? 0 : 1 + Depth(n - 2);  // expect: kernel-abort
}
__global__ void Run(int n) { Depth(n); }

int main() {
#ifdef FIXED
  Run<<<1, 32>>>(4);
#else
  Run<<<1, 32>>>(5);
#endif
  puts(cudaDeviceSynchronize() == cudaSuccess ? "ok" : "failed");
}
