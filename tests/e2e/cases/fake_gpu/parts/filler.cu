// A plugin with one kernel.
#include "../../gpu/parts/must.h"

__global__ void fill(int* values) { values[threadIdx.x] = 1; }

extern "C" void Fill(int* values, int count) {
  fill<<<1, count>>>(values);
  CUDA(cudaDeviceSynchronize());
}
