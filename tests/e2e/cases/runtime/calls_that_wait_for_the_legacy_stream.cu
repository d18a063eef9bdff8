// After each of these calls a GPU has finished the kernel that was launched in the legacy stream.
#include "../gpu/parts/must.h"

__global__ void set(int* value, int to) { *value = to; }

int main() {
  int *value, *from, *to, *scratch;
  cudaStream_t stream;
  CUDA(cudaStreamCreate(&stream));
  for (int** each : {&value, &from, &to}) CUDA(cudaMallocManaged(each, sizeof(int)));
  *from = 0;

  set<<<1, 1>>>(value, 1);
  CUDA(cudaMallocAsync(&scratch, 64, stream));
  CUDA(cudaStreamSynchronize(stream));
  MUST(*value == 1);
  set<<<1, 1>>>(value, 2);
  CUDA(cudaMemcpyAsync(to, from, sizeof(int), cudaMemcpyHostToHost, stream));
  MUST(*value == 2);
  set<<<1, 1>>>(value, 3);
  CUDA(cudaMemset(to, 0, sizeof(int)));
  MUST(*value == 3);
  set<<<1, 1>>>(value, 4);
  CUDA(cudaMemcpy(to, from, sizeof(int), cudaMemcpyDeviceToDevice));
  MUST(*value == 4);

  for (int* each : {value, from, to, scratch}) CUDA(cudaFree(each));
  puts("ok");
}
