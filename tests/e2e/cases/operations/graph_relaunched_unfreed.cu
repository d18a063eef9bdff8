// A graph allocates its result, and is launched again before that has been freed.
// says: launched again before its memory was freed
// not on the fake GPU: it lets the second launch pass
#include "../gpu/parts/must.h"

int main() {
  int* result;
  cudaStream_t stream;
  cudaGraph_t graph;
  cudaGraphExec_t executable;
  CUDA(cudaStreamCreate(&stream));
  CUDA(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  CUDA(cudaMallocAsync(&result, 256, stream));
  CUDA(cudaMemsetAsync(result, 0, 256, stream));
  CUDA(cudaStreamEndCapture(stream, &graph));
#ifdef FIXED
  CUDA(cudaGraphInstantiateWithFlags(&executable, graph, cudaGraphInstantiateFlagAutoFreeOnLaunch));
#else
  CUDA(cudaGraphInstantiateWithFlags(&executable, graph, 0));
#endif
  CUDA(cudaGraphLaunch(executable, stream));
  cudaGraphLaunch(executable, stream);  // expect: api-error
  CUDA(cudaFreeAsync(result, stream));
  CUDA(cudaStreamSynchronize(stream));
  puts("ok");
}
