// The memory is that of the stream's GPU, and peer access does not cover pools.
// cards: 2
// says: a kernel on GPU 0 writes memory of GPU 1
// says: cudaMemPoolSetAccess
#include <cstdio>

__global__ void set(int* value) { *value = 7; }

int main() {
  cudaStream_t streams[2];
  for (int device : {1, 0}) {
    cudaSetDevice(device);
    cudaStreamCreate(&streams[device]);
  }
  cudaDeviceEnablePeerAccess(1, 0);
#ifdef FIXED
  cudaStream_t stream = streams[0];
#else
  cudaStream_t stream = streams[1];
#endif
  int *value, result = 0;
  cudaMallocAsync(&value, sizeof result, stream);
  cudaStreamSynchronize(stream);
  set<<<1, 1>>>(value);  // expect: wrong-device
  cudaMemcpy(&result, value, sizeof result, cudaMemcpyDeviceToHost);
  cudaFree(value);
  if (result == 7) puts("ok");
}
