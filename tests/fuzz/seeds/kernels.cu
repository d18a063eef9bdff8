// Gives the fuzzers a little of everything that nvcc emits.
#include <cstdio>

__constant__ float weights[2] = {0.5f, 2.0f};
__device__ int counter;
__device__ int* where = &counter;

__device__ __noinline__ double halve(double value) { return value / 2; }

__global__ void __launch_bounds__(64) mix(float2* data, int n) {
  extern __shared__ float tile[];
  tile[threadIdx.x] = data[threadIdx.x].x * weights[n & 1];
  __syncthreads();
  if (atomicAdd(where, 1) < n) printf("%f\n", halve(__shfl_down_sync(~0U, tile[n], 1)));
}
