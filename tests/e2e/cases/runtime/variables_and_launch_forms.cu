// Correct: module variables of each kind, and each way to launch a kernel.
#include <cassert>
#include <cstdio>

__device__ int total = 100;
__constant__ int weights[3] = {1, 2, 3};
__managed__ int launches = 0;

struct Mixed {
  char small;
  double large;
};
__global__ void accumulate(char index, Mixed mixed) {
  total += weights[index] * (mixed.small + (int)mixed.large);
  launches++;
}

char launch_and_give(char index) {
  accumulate<<<1, 1>>>(0, {0, 1000});
  return index;
}

int main() {
  assert(launches == 0);
  int weight = 10, result = 0, *address;
  cudaMemcpyToSymbol(weights, &weight, sizeof(int), 2 * sizeof(int));
  char index = 2;
  Mixed mixed{1, 2};
  void* arguments[] = {&index, &mixed};
  accumulate<<<1, 1>>>(launch_and_give(1), mixed);
  cudaLaunchKernel((const void*)accumulate, 1, 1, arguments, 0, 0);
  cudaLaunchCooperativeKernel((const void*)accumulate, 1, 1, arguments, 0, 0);
  cudaLaunchConfig_t config{1, 1};
  cudaLaunchKernelEx(&config, accumulate, index, mixed);
  cudaGetSymbolAddress((void**)&address, total);
  cudaMemcpy(&result, address, sizeof(int), cudaMemcpyDeviceToHost);
  assert(result == 100 + 1000 + 6 + 3 * 30 && launches == 5);
  cudaMemcpyFromSymbol(&result, launches, sizeof(int));
  assert(result == 5 && cudaGetLastError() == cudaSuccess);
  puts("ok");
}
