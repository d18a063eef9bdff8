// The host waits for the last GPU only, and then reads what the first one writes.
// cards: 2
#include <cstdio>

constexpr int kCount = 1024;

__global__ void fill(int* values) { values[threadIdx.x] = 7; }

int main() {
  int* values[2];
  for (int*& each : values) cudaMallocManaged(&each, kCount * sizeof(int));
  for (int device : {0, 1}) {
    cudaSetDevice(device);
    fill<<<1, kCount>>>(values[device]);
  }
  cudaDeviceSynchronize();
#ifdef FIXED
  cudaSetDevice(0);
  cudaDeviceSynchronize();
#endif
  if (values[0][5] == 7) puts("ok");  // expect: missing-sync
  for (int* each : values) cudaFree(each);
}
