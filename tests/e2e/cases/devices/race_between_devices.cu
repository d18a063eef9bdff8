// cudaDeviceSynchronize waits for the current GPU only, so the copy may overtake the kernel.
// cards: 2
#include <cstdio>

__global__ void fill(int* values) { values[threadIdx.x] = 7; }

int main() {
  int host[32] = {}, *values[2];
  for (int device : {1, 0}) {
    cudaSetDevice(device);
    cudaMalloc(&values[device], sizeof host);
    cudaMemset(values[device], 0, sizeof host);
  }
  fill<<<1, 32>>>(values[0]);
#ifdef FIXED
  cudaDeviceSynchronize();
#endif
  cudaSetDevice(1);
  cudaDeviceSynchronize();
  cudaMemcpyPeerAsync(values[1], 1, values[0], 0, sizeof host);  // expect: stream-race
  cudaMemcpy(host, values[1], sizeof host, cudaMemcpyDeviceToHost);
  for (int* each : values) cudaFree(each);
  if (host[31] == 7) puts("ok");
}
