// With CUDA_LAUNCH_BLOCKING a launch returns only when its kernel is done.
// env: CUDA_LAUNCH_BLOCKING=1
// not on the fake GPU: it does not read the variable
#include "../gpu/parts/must.h"

__global__ void answer(int* out) { *out = 42; }

int main() {
  int* shared;
  CUDA(cudaMallocManaged(&shared, sizeof(int)));
  answer<<<1, 1>>>(shared);
  if (*shared == 42) puts("ok");
  CUDA(cudaFree(shared));
}
