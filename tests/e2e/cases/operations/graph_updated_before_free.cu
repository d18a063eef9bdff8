// A graph is captured anew for a second buffer and updated from that, so the first may be freed.
// not on the fake GPU: it cannot update a graph
#include "../gpu/parts/must.h"

__global__ void add(int* values) { values[threadIdx.x] += 1; }

cudaGraph_t Capture(cudaStream_t stream, int* values) {
  cudaGraph_t graph;
  CUDA(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  CUDA(cudaMemsetAsync(values, 0, 32 * sizeof(int), stream));
  add<<<1, 32, 0, stream>>>(values);
  CUDA(cudaStreamEndCapture(stream, &graph));
  return graph;
}

int main() {
  int *first, *second, value = 0;
  cudaStream_t stream;
  cudaGraphExec_t executable;
  CUDA(cudaStreamCreate(&stream));
  CUDA(cudaMalloc(&first, 32 * sizeof(int)));
  CUDA(cudaMalloc(&second, 32 * sizeof(int)));
  CUDA(cudaGraphInstantiateWithFlags(&executable, Capture(stream, first), 0));
  CUDA(cudaGraphLaunch(executable, stream));
#if defined(FIXED) && CUDART_VERSION >= 12000
  cudaGraphExecUpdateResultInfo info;
  CUDA(cudaGraphExecUpdate(executable, Capture(stream, second), &info));
#elif defined(FIXED)
  cudaGraphExecUpdateResult result;
  CUDA(cudaGraphExecUpdate(executable, Capture(stream, second), nullptr, &result));
#endif
  CUDA(cudaFree(first));
  if (cudaGraphLaunch(executable, stream) == cudaSuccess) {  // expect: use-after-free
    CUDA(cudaMemcpy(&value, second + 31, sizeof value, cudaMemcpyDeviceToHost));
  }
  CUDA(cudaFree(second));
  if (value == 1) puts("ok");
}
