// A prefetch is given one element too many. The runtime refuses that, and padding must not hide it.
// toolkit: 13
// not on the fake GPU: it has no prefetch
#include "../gpu/parts/must.h"

int main() {
  const size_t count = 250;
  int* values;
  CUDA(cudaMallocManaged(&values, count * sizeof(int)));
#ifdef FIXED
  const size_t size = count * sizeof(int);
#else
  const size_t size = (count + 1) * sizeof(int);
#endif
  const cudaMemLocation gpu{cudaMemLocationTypeDevice, 0};
  const cudaError_t status = cudaMemPrefetchAsync(values, size, gpu, 0);  // expect: out-of-bounds
  CUDA(cudaFree(values));
  if (status == cudaSuccess) puts("ok");
}
