// A child grid has more threads than its part of the array has elements.
// nvcc: -rdc=true
// toolkit: 12
#include <cstdio>

__global__ void Fill(int* part, int value) {
  part[threadIdx.x] = value;  // expect: out-of-bounds
}
__global__ void Total(int* data) {
  for (int i = 1; i < 40; i++) data[0] += data[i];
}
__global__ void Parent(int* data) {
#ifdef FIXED
  Fill<<<1, 10>>>(data + 10 * threadIdx.x, threadIdx.x);
#else
  Fill<<<1, 32>>>(data + 10 * threadIdx.x, threadIdx.x);
#endif
  if (threadIdx.x == 0) Total<<<1, 1, 0, cudaStreamTailLaunch>>>(data);
}

int main() {
  int *data, total = 0;
  cudaMalloc(&data, 40 * sizeof(int));
  Parent<<<1, 4>>>(data);
  cudaMemcpy(&total, data, sizeof total, cudaMemcpyDeviceToHost);
  cudaFree(data);
  puts(total == 60 ? "ok" : "wrong");
}
