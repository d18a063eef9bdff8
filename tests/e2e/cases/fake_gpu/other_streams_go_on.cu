// While a kernel runs for ever in one stream, the checker does not make another wait for it.
// devices: fake-gpu
// prints: ok
// summary: incomplete
// says: still running
#include <unistd.h>

#include "parts/fake_gpu.h"

__global__ void neverEnds() {}
__global__ void fill(int* values) { values[threadIdx.x] = 1; }  // expect: out-of-bounds

int main() {
  cudaStream_t stuck, working;
  int* values;
  CUDA(cudaStreamCreateWithFlags(&stuck, cudaStreamNonBlocking));
  CUDA(cudaStreamCreateWithFlags(&working, cudaStreamNonBlocking));
  neverEnds<<<1, 1, 0, stuck>>>();
  CUDA(cudaMallocAsync(&values, 32 * sizeof(int), working));
  fill<<<1, 33, 0, working>>>(values);
  CUDA(cudaFreeAsync(values, working));
  CUDA(cudaStreamSynchronize(working));
  MUST(cudaStreamQuery(stuck) == cudaErrorNotReady);
  puts("ok");
  fflush(stdout);
  _exit(0);
}
