// Kernels in captured and in hand-made graphs are checked, and their nodes can be read and changed.
// never says: without inner checks
// status: 3
#include "parts/must.h"

__global__ void add(int* values, int amount) {
  values[threadIdx.x] += amount;  // expect: out-of-bounds
}

int main() {
  int values[64], *d_values, *d_small;
  cudaStream_t stream;
  CUDA(cudaStreamCreate(&stream));
  CUDA(cudaMalloc(&d_values, sizeof values));
  CUDA(cudaMalloc(&d_small, sizeof values / 2));
  CUDA(cudaMemset(d_values, 0, sizeof values));
  CUDA(cudaMemset(d_small, 0, sizeof values / 2));

  cudaGraph_t graph;
  CUDA(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  add<<<1, 64, 0, stream>>>(d_values, 1);
  CUDA(cudaStreamEndCapture(stream, &graph));
  cudaGraphNode_t captured, made;
  size_t count = 1;
  CUDA(cudaGraphGetNodes(graph, &captured, &count));
  cudaKernelNodeParams node;
  CUDA(cudaGraphKernelNodeGetParams(captured, &node));
  MUST(node.blockDim.x == 64 && *static_cast<int*>(node.kernelParams[1]) == 1);
  int amount = 10, *target = d_values;
  void* arguments[] = {&target, &amount};
  node.kernelParams = arguments;
  CUDA(cudaGraphAddKernelNode(&made, graph, &captured, 1, &node));
  amount = 2;
  CUDA(cudaGraphKernelNodeSetParams(captured, &node));

  cudaGraphExec_t executable;
  CUDA(cudaGraphInstantiateWithFlags(&executable, graph, 0));
  CUDA(cudaGraphLaunch(executable, stream));
  amount = 100;
#ifndef FIXED
  target = d_small;
#endif
  CUDA(cudaGraphExecKernelNodeSetParams(executable, made, &node));
  CUDA(cudaGraphLaunch(executable, stream));
  CUDA(cudaStreamSynchronize(stream));
  CUDA(cudaMemcpy(values, d_values, sizeof values, cudaMemcpyDeviceToHost));
  CUDA(cudaGraphExecDestroy(executable));
  CUDA(cudaGraphDestroy(graph));
  CUDA(cudaFree(d_values));
  CUDA(cudaFree(d_small));
  MUST(values[63] == 2 + 10 + 2 + 100);
  puts("ok");
}
