// In debug code an atomic is a call into the compiler's library, and so is no place for a report.
// nvcc: -G
// never says: __iAtomicAdd
#include <cstdio>

__device__ float Factorial(int k) {
  float product = 1;
  for (int i = 1; i <= k; i++) product *= i;
  return product;
}

// Every call goes through the same states and nothing is stored, but this is no deadlock.
__global__ void Series(float* out, int terms, int k) {
  float sum = 0;
  // Shifts where the time slices end, so that some launches always end them inside the call.
  for (int i = 0; i < 10; i++) sum += i;
  for (int i = 0; i < terms; i++) sum += i / Factorial(k);
  out[threadIdx.x] = sum;
}

__global__ void Count(float* out) {
  __shared__ int count;
  if (threadIdx.x == 0) count = 0;
#ifdef FIXED
  __syncthreads();
#endif
  atomicAdd(&count, 1);  // expect: data-race
  __syncthreads();
  if (threadIdx.x == 0) *out = count;
}

int main() {
  float *d_out, count = 0;
  cudaMalloc(&d_out, 32 * sizeof(float));
  for (int k = 1; k <= 16; k++) Series<<<1, 32>>>(d_out, 20000, k);
  Count<<<1, 64>>>(d_out);
  cudaMemcpy(&count, d_out, sizeof count, cudaMemcpyDeviceToHost);
  cudaFree(d_out);
  puts(count == 64 ? "ok" : "wrong");
}
