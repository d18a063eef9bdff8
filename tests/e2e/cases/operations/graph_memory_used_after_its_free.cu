// A captured kernel uses the graph's memory behind the captured free.
// devices: cpu
#include "../gpu/parts/must.h"

__global__ void number(int* values) { values[threadIdx.x] = 1; }  // expect: use-after-free

int main() {
  int* scratch;
  cudaStream_t stream;
  cudaGraph_t graph;
  cudaGraphExec_t executable;
  CUDA(cudaStreamCreate(&stream));
  CUDA(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  CUDA(cudaMallocAsync(&scratch, 32 * sizeof(int), stream));
#ifdef FIXED
  number<<<1, 32, 0, stream>>>(scratch);
  CUDA(cudaFreeAsync(scratch, stream));
#else
  CUDA(cudaFreeAsync(scratch, stream));
  number<<<1, 32, 0, stream>>>(scratch);
#endif
  CUDA(cudaStreamEndCapture(stream, &graph));
  CUDA(cudaGraphInstantiateWithFlags(&executable, graph, 0));
  for (int round = 0; round < 2; ++round) cudaGraphLaunch(executable, stream);
  cudaStreamSynchronize(stream);
  puts("ok");
}
