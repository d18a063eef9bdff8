// A kernel waits for the host and for another stream, while memory comes and goes in stream order.
// The fault is in the second of three launches, and nothing but the program's end collects it.
// devices: gpu
#include "parts/must.h"

__global__ void waitFor(volatile int* flags) {
  while (flags[0] == 0 || flags[1] == 0) {
  }
}
__global__ void raiseFlag(int** flags) { flags[0][1] = 1; }
__global__ void fill(int* values) { values[threadIdx.x] = 1; }  // expect: out-of-bounds

int main() {
  int *flags, **holder, *scratch;
  cudaStream_t waiting, working;
  CUDA(cudaStreamCreateWithFlags(&waiting, cudaStreamNonBlocking));
  CUDA(cudaStreamCreateWithFlags(&working, cudaStreamNonBlocking));
  CUDA(cudaMallocHost(&flags, 2 * sizeof(int)));
  CUDA(cudaMallocHost(&holder, sizeof(int*)));
  *holder = flags;
  // Loading a kernel waits for those that run, with or without the checker.
  raiseFlag<<<1, 1, 0, working>>>(holder);
  CUDA(cudaMallocAsync(&scratch, 32 * sizeof(int), working));
  fill<<<1, 32, 0, working>>>(scratch);
  CUDA(cudaStreamSynchronize(working));
  flags[0] = flags[1] = 0;

  waitFor<<<1, 1, 0, waiting>>>(flags);
  CUDA(cudaFreeAsync(scratch, working));
  CUDA(cudaMallocAsync(&scratch, 16 * sizeof(int), working));
  raiseFlag<<<1, 1, 0, working>>>(holder);
  *static_cast<volatile int*>(flags) = 1;
  CUDA(cudaDeviceSynchronize());
  CUDA(cudaFreeHost(flags));
  CUDA(cudaFreeHost(holder));

  fill<<<1, 16, 0, working>>>(scratch);
#ifndef FIXED
  fill<<<1, 17, 0, working>>>(scratch);
#endif
  fill<<<1, 16, 0, working>>>(scratch);
  CUDA(cudaFreeAsync(scratch, working));
  puts("ok");
}
