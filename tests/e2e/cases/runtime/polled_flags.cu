// Correct: the host waits by polling a flag in pinned memory, and then reads the results.
// not on the fake GPU: it polls without calling CUDA
#include <unistd.h>

#include <cassert>
#include <cstdio>

__global__ void fill(int* v, int value) { v[threadIdx.x] = value; }
__global__ void raise_flag(int* flag) { *flag = 1; }
__global__ void publish(int* v, volatile int* flag) {
  v[0] = 9;
  __threadfence_system();
  *flag = 1;
}

int main() {
  int *v, *flags, *one;
  cudaMallocHost(&v, 32 * sizeof(int));
  cudaMallocHost(&flags, 4 * sizeof(int));
  cudaMalloc(&one, sizeof(int));
  volatile int* polled = flags;
  for (int i = 0; i < 4; i++) flags[i] = 0;

  fill<<<1, 32>>>(v, 1);
  publish<<<1, 1>>>(v, &flags[0]);
  while (polled[0] == 0) {}
  assert(v[0] == 9 && v[31] == 1);

  fill<<<1, 32>>>(v, 2);
  raise_flag<<<1, 1>>>(&flags[1]);
  long spins = 0;
  while (polled[1] == 0) spins++;
  assert(v[31] == 2 && spins >= 0);

  fill<<<1, 32>>>(v, 3);
  raise_flag<<<1, 1>>>(one);
  cudaMemcpyAsync(&flags[2], one, sizeof(int), cudaMemcpyDeviceToHost);
  while (polled[2] != 1) usleep(10);
  assert(v[31] == 3);

  cudaFree(one);
  cudaFreeHost(flags);
  cudaFreeHost(v);
  puts("ok");
}
