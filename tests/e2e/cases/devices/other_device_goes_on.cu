// One GPU's sticky error excuses nothing on another, and the reset of that other does not end it.
// cards: 2
#include <cstdio>

__global__ void set(int* value) { *value = 7; }

int main() {
  int host[2] = {}, *values[2];
  for (int device : {0, 1}) {
    cudaSetDevice(device);
    cudaMalloc(&values[device], sizeof(int));
  }
  set<<<1, 1>>>(values[0]);  // expect: wrong-device
  cudaDeviceSynchronize();
  cudaSetDevice(0);
  cudaMemcpy(values[0], host, sizeof host, cudaMemcpyHostToDevice);  // also: out-of-bounds
  cudaFree(values[0]);
  cudaDeviceReset();
  cudaSetDevice(1);
  cudaDeviceReset();
}
