// The event that the host waits for is recorded before the graph that writes a managed variable.
// devices: cpu
#include <cstdio>

__managed__ int changed;
__global__ void relax(int round) { changed = round < 1; }

int main() {
  cudaStream_t stream;
  cudaEvent_t done;
  cudaGraph_t graph;
  cudaGraphExec_t executable;
  cudaStreamCreate(&stream);
  cudaEventCreate(&done);
  cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal);
  relax<<<1, 1, 0, stream>>>(1);
  cudaStreamEndCapture(stream, &graph);
  cudaGraphInstantiateWithFlags(&executable, graph, 0);
  do {
    cudaEventRecord(done, stream);
    cudaGraphLaunch(executable, stream);
#ifdef FIXED
    cudaEventRecord(done, stream);
#endif
    cudaEventSynchronize(done);
  } while (changed);  // expect: missing-sync
  cudaDeviceSynchronize();
  puts("ok");
}
