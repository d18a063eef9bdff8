// The staging buffer is refilled while the copy of its last contents may still be under way.
#include <cstdio>

int main() {
  int *staging, *device, result[2];
  cudaMallocHost(&staging, sizeof(int));
  cudaMalloc(&device, sizeof result);
  for (int batch = 0; batch < 2; batch++) {
#ifdef FIXED
    cudaStreamSynchronize(0);
#endif
    *staging = batch + 1;  // expect: missing-sync
    cudaMemcpyAsync(device + batch, staging, sizeof(int), cudaMemcpyHostToDevice);
  }
  cudaMemcpy(result, device, sizeof result, cudaMemcpyDeviceToHost);
  cudaFree(device);
  cudaFreeHost(staging);
  if (result[0] == 1 && result[1] == 2) puts("ok");
}
