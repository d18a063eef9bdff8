// A kernel prints, and updates device, managed and pinned memory and a variable. Each happens once.
// prints: start|printed once|end
#include <cstdio>
#include <initializer_list>
__device__ int calls;
__global__ void bump(int *device, int *managed, int *pinned) {
  if (blockIdx.x == 0) printf("printed once|");
  for (int *counter : {device, managed, pinned, &calls}) counter[0] += blockIdx.x == 0;
}
int main() {
  int *device, *managed, *pinned, counts[2];
  cudaMalloc(&device, sizeof(int));
  cudaMallocManaged(&managed, sizeof(int));
  cudaMallocHost(&pinned, sizeof(int));
  cudaMemset(device, 0, sizeof(int));
  *managed = *pinned = 0;
  printf("start|");
  bump<<<1, 1>>>(device, managed, pinned);
  cudaMemcpy(&counts[0], device, sizeof(int), cudaMemcpyDeviceToHost);
  cudaMemcpyFromSymbol(&counts[1], calls, sizeof(int));
  const bool good = counts[0] == 1 && counts[1] == 1 && *managed == 1 && *pinned == 1;
  cudaFree(device);
  cudaFree(managed);
  cudaFreeHost(pinned);
  puts("end");
  puts(good ? "ok" : "wrong");
}
