// A captured graph forks before the memset that the second branch needs.
// says: Both are nodes of one graph
// says: cudaMemsetAsync(d_sum
#include <cstdio>
__global__ void add_up(int *sum) { atomicAdd(sum, threadIdx.x); }
int main() {
  int *d_sum, sum = 0;
  cudaStream_t main_stream, side;
  cudaEvent_t fork, join;
  cudaStreamCreate(&main_stream);
  cudaStreamCreate(&side);
  cudaEventCreate(&fork);
  cudaEventCreate(&join);
  cudaMalloc(&d_sum, sizeof sum);
  cudaStreamBeginCapture(main_stream, cudaStreamCaptureModeGlobal);
  cudaEventRecord(fork, main_stream);
  cudaMemsetAsync(d_sum, 0, sizeof sum, main_stream);
#ifdef FIXED
  cudaEventRecord(fork, main_stream);
#endif
  cudaStreamWaitEvent(side, fork);
  add_up<<<1, 10, 0, side>>>(d_sum);  // expect: stream-race
  cudaEventRecord(join, side);
  cudaStreamWaitEvent(main_stream, join);
  cudaGraph_t graph;
  cudaGraphExec_t executable;
  cudaStreamEndCapture(main_stream, &graph);
  cudaGraphInstantiateWithFlags(&executable, graph, 0);
  cudaGraphLaunch(executable, main_stream);
  cudaMemcpy(&sum, d_sum, sizeof sum, cudaMemcpyDeviceToHost);
  cudaGraphExecDestroy(executable);
  cudaGraphDestroy(graph);
  cudaFree(d_sum);
  puts(sum == 45 ? "ok" : "wrong");
}
