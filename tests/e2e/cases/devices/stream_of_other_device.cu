// All streams are created before any GPU is chosen, so they are all GPU 0's.
// cards: 2
// says: a kernel is launched on GPU 1 into a stream of GPU 0
// says: call cudaSetDevice(0) before the launch, or use a stream that was created after cudaSetDevice(1)
#include <cstdio>

__global__ void set(int* value) { *value = 7; }

int main() {
  cudaStream_t streams[2];
  for (int device : {0, 1}) {
#ifdef FIXED
    cudaSetDevice(device);
#endif
    cudaStreamCreate(&streams[device]);
  }
  int sum = 0;
  for (int device : {0, 1}) {
    int *value, result = 0;
    cudaSetDevice(device);
    cudaMalloc(&value, sizeof result);
    set<<<1, 1, 0, streams[device]>>>(value);  // expect: wrong-device
    cudaGetLastError();
    cudaMemcpy(&result, value, sizeof result, cudaMemcpyDeviceToHost);
    sum += result;
    cudaFree(value);
    cudaStreamDestroy(streams[device]);
  }
  if (sum == 14) puts("ok");
}
