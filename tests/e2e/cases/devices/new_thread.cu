// A new host thread starts with GPU 0, whatever its parent has chosen.
// cards: 2
// says: a kernel on GPU 0 updates memory of GPU 1
#include <cstdio>
#include <thread>

__global__ void count(int* total) { atomicAdd(total, 1); }

void Work(int* total) {
#ifdef FIXED
  cudaSetDevice(1);
#endif
  count<<<2, 32>>>(total);  // expect: wrong-device
  cudaDeviceSynchronize();
}

int main() {
  int *total, result = 0;
  cudaSetDevice(1);
  cudaMalloc(&total, sizeof result);
  cudaMemset(total, 0, sizeof result);
  cudaDeviceSynchronize();
  std::thread(Work, total).join();
  cudaMemcpy(&result, total, sizeof result, cudaMemcpyDeviceToHost);
  cudaFree(total);
  if (result == 64) puts("ok");
}
