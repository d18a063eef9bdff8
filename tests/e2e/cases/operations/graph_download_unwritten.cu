// A graph downloads a buffer that nothing has written, because the kernel was given the other one.
// devices: cpu
#include "../gpu/parts/must.h"

__global__ void number(int* values) { values[threadIdx.x] = threadIdx.x; }

int main() {
  int *d_input, *d_output, output[64];
  CUDA(cudaMalloc(&d_input, sizeof output));
  CUDA(cudaMalloc(&d_output, sizeof output));
  cudaGraph_t graph;
  cudaGraphNode_t node;
  cudaGraphExec_t executable;
  CUDA(cudaGraphCreate(&graph, 0));
  const cudaMemcpyKind kind = cudaMemcpyDeviceToHost;
  // clang-format off
  cudaGraphAddMemcpyNode1D(&node, graph, nullptr, 0, output, d_output, sizeof output, kind);  // expect: uninitialized-read
  // clang-format on
  CUDA(cudaGraphInstantiateWithFlags(&executable, graph, 0));
#ifdef FIXED
  number<<<1, 64>>>(d_output);
#else
  number<<<1, 64>>>(d_input);
#endif
  CUDA(cudaGraphLaunch(executable, nullptr));
  CUDA(cudaFree(d_input));
  CUDA(cudaFree(d_output));
  puts("ok");
}
