// Memory that the checker holds back is there when the program needs it, and no error shows.
// devices: gpu
#include "parts/must.h"

int main() {
  size_t available = 0, total = 0;
  void* memory;
  CUDA(cudaMemGetInfo(&available, &total));
  CUDA(cudaMalloc(&memory, 200 << 20));
  CUDA(cudaFree(memory));
  CUDA(cudaMalloc(&memory, available - (100 << 20)));
  CUDA(cudaGetLastError());
  CUDA(cudaFree(memory));
  MUST(cudaMalloc(&memory, 2 * total) == cudaErrorMemoryAllocation);
  MUST(cudaPeekAtLastError() == cudaErrorMemoryAllocation);
  MUST(cudaGetLastError() == cudaErrorMemoryAllocation);
  CUDA(cudaGetLastError());
  puts("ok");
}
