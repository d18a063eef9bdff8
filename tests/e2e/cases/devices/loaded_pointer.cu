// A table on GPU 0 lists a buffer of each GPU. Peer access was enabled in the wrong direction.
// cards: 2
// says: a kernel on GPU 0 reads memory of GPU 1
#include <cstdio>

__global__ void gather(int* const* parts, int* sum) { *sum = *parts[0] + *parts[1]; }

int main() {
  int *parts[2], **table, *sum, result = 0;
  for (int device : {1, 0}) {
    const int value = device + 1;
    cudaSetDevice(device);
    cudaMalloc(&parts[device], sizeof value);
    cudaMemcpy(parts[device], &value, sizeof value, cudaMemcpyHostToDevice);
    cudaDeviceSynchronize();
  }
  cudaMalloc(&table, sizeof parts);
  cudaMalloc(&sum, sizeof result);
  cudaMemcpy(table, parts, sizeof parts, cudaMemcpyHostToDevice);
#ifdef FIXED
  cudaDeviceEnablePeerAccess(1, 0);
#else
  cudaSetDevice(1);
  cudaDeviceEnablePeerAccess(0, 0);
  cudaSetDevice(0);
#endif
  gather<<<1, 1>>>(table, sum);  // expect: wrong-device
  cudaMemcpy(&result, sum, sizeof result, cudaMemcpyDeviceToHost);
  for (void* each : {(void*)parts[0], (void*)parts[1], (void*)table, (void*)sum}) cudaFree(each);
  if (result == 3) puts("ok");
}
