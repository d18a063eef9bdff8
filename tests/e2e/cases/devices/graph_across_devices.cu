// A captured graph with a kernel on each GPU. The second is given the first one's buffer.
// cards: 2
// says: a kernel on GPU 1 reads memory of GPU 0
#include <cstdio>

__global__ void set(int* value) { *value = 7; }
__global__ void twice(int* to, const int* from) { *to = 2 * *from; }

int main() {
  int *values[2], result = 0;
  cudaStream_t streams[2];
  cudaEvent_t done[2];
  for (int device : {1, 0}) {
    cudaSetDevice(device);
    cudaMalloc(&values[device], sizeof result);
    cudaStreamCreate(&streams[device]);
    cudaEventCreateWithFlags(&done[device], cudaEventDisableTiming);
  }
  cudaStreamBeginCapture(streams[0], cudaStreamCaptureModeGlobal);
  set<<<1, 1, 0, streams[0]>>>(values[0]);
  cudaEventRecord(done[0], streams[0]);
  cudaSetDevice(1);
  cudaStreamWaitEvent(streams[1], done[0]);
#ifdef FIXED
  cudaMemcpyAsync(values[1], values[0], sizeof result, cudaMemcpyDefault, streams[1]);
  twice<<<1, 1, 0, streams[1]>>>(values[1], values[1]);
#else
  twice<<<1, 1, 0, streams[1]>>>(values[1], values[0]);  // expect: wrong-device
#endif
  cudaEventRecord(done[1], streams[1]);
  cudaSetDevice(0);
  cudaStreamWaitEvent(streams[0], done[1]);
  cudaGraph_t graph;
  cudaGraphExec_t executable;
  cudaStreamEndCapture(streams[0], &graph);
  cudaGraphInstantiateWithFlags(&executable, graph, 0);
  for (int round = 0; round < 2; ++round) cudaGraphLaunch(executable, streams[0]);
  cudaStreamSynchronize(streams[0]);
  cudaMemcpy(&result, values[1], sizeof result, cudaMemcpyDeviceToHost);
  cudaGraphExecDestroy(executable);
  cudaGraphDestroy(graph);
  for (int* each : values) cudaFree(each);
  if (result == 14) puts("ok");
}
