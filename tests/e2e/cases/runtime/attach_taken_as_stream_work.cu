// An attach, unlike a prefetch, does not put its stream behind the legacy one.
// devices: cpu
// not on the fake GPU: it has no attach
#include "../gpu/parts/must.h"

__global__ void set(int* value) { *value = 1; }

int main() {
  int* value;
  cudaStream_t stream;
  CUDA(cudaStreamCreate(&stream));
  CUDA(cudaMallocManaged(&value, sizeof(int)));
  set<<<1, 1>>>(value);
  CUDA(cudaStreamAttachMemAsync(stream, value, 0, cudaMemAttachGlobal));
#ifdef FIXED
  CUDA(cudaDeviceSynchronize());
#else
  CUDA(cudaStreamSynchronize(stream));
#endif
  if (*value == 1) puts("ok");  // expect: missing-sync
  CUDA(cudaFree(value));
}
