// Machine code alone, as -arch=native makes it. With -lineinfo it carries its PTX.
// nvcc: -gencode arch=compute_80,code=sm_80 -gencode arch=compute_90,code=sm_90
// says: put
// says: fill
#include "../gpu/parts/must.h"

__device__ int table[4] = {1, 2, 3, 4};

__device__ __forceinline__ void put(int* values, int index) {
  values[index] = table[index % 4];  // expect: out-of-bounds
}

__global__ void twice(int* values) { values[threadIdx.x] *= 2; }

__global__ void fill(int* values, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) put(values, i);
#ifndef FIXED
  if (i == n) put(values, i);
#endif
}

int main() {
  int *d_values, values[50];
  CUDA(cudaMalloc(&d_values, sizeof values));
  fill<<<2, 32>>>(d_values, 50);
  twice<<<1, 50>>>(d_values);
  CUDA(cudaMemcpy(values, d_values, sizeof values, cudaMemcpyDeviceToHost));
  CUDA(cudaFree(d_values));
  if (values[49] == 4) puts("ok");
}
