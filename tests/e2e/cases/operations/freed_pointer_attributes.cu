// Memory in quarantine looks freed to a program that asks about it.
#include "../gpu/parts/must.h"

int main() {
  void* memory;
  cudaPointerAttributes attributes;
  CUDA(cudaMalloc(&memory, 100));
  CUDA(cudaFree(memory));
  CUDA(cudaPointerGetAttributes(&attributes, memory));
  MUST(attributes.type == cudaMemoryTypeUnregistered);
  puts("ok");
}
