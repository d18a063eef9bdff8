// A copy node is given a kind that the runtime lets pass.
#include "../gpu/parts/must.h"

int main() {
  int *d_values, *values;
  CUDA(cudaMalloc(&d_values, 64));
  CUDA(cudaMallocHost(&values, 64));
  cudaGraph_t graph;
  cudaGraphNode_t node;
  CUDA(cudaGraphCreate(&graph, 0));
#ifdef FIXED
  const cudaMemcpyKind kind = cudaMemcpyHostToDevice;
#else
  const cudaMemcpyKind kind = cudaMemcpyDeviceToHost;
#endif
  // clang-format off
  cudaGraphAddMemcpyNode1D(&node, graph, nullptr, 0, d_values, values, 64, kind);  // expect: wrong-memcpy-kind
  // clang-format on
  CUDA(cudaFree(d_values));
  CUDA(cudaFreeHost(values));
  puts("ok");
}
