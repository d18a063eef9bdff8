// Correct: a variable is used only where it has a value, but nvcc tests it ahead of the loop.
// nvcc: -arch=compute_120
// toolkit: 13
// devices: cpu
#include <cstdio>

__global__ void Count(const int* in, int n, int* out) {
  int mode;
  if (n > 1000) mode = in[0];
  __syncthreads();
  for (int i = 0; i < n; i++) {
    out[2 + threadIdx.x] += i;
    if (in[i] > 1000) {
      if (mode) {
        atomicAdd(&out[0], 1);
      } else {
        atomicSub(&out[1], 2);
      }
    }
  }
}

int main() {
  int *data, sum = 0;
  cudaMalloc(&data, 128 * sizeof(int));
  cudaMemset(data, 0, 128 * sizeof(int));
  Count<<<1, 32>>>(data, 20, data + 64);
  cudaMemcpy(&sum, data + 66, sizeof sum, cudaMemcpyDeviceToHost);
  cudaFree(data);
  puts(sum == 190 ? "ok" : "wrong");
}
