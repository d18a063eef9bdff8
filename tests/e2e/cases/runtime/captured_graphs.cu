// Correct: a capture that forks, joins and allocates is launched, updated and launched again.
// not on the fake GPU: it cannot update a graph
#include <cassert>
#include <cstdio>
#include <cstring>
#include <string>

#define CHECK(call) assert((call) == cudaSuccess)

__global__ void add(int* value, int amount) { *value += amount; }
__global__ void multiply(int* product, const int* pair) { *product = pair[0] * pair[1]; }

cudaStream_t stream, side;
cudaEvent_t forked, joined;

cudaGraph_t capture(int* result, int* pair, int* product, int amount) {
  cudaGraph_t graph;
  CHECK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  CHECK(cudaMemsetAsync(pair, 0, 2 * sizeof(int), stream));
  CHECK(cudaEventRecord(forked, stream));
  CHECK(cudaStreamWaitEvent(side, forked));
  add<<<1, 1, 0, side>>>(pair + 1, amount);
  add<<<1, 1, 0, stream>>>(pair, 3);
  CHECK(cudaEventRecord(joined, side));
  CHECK(cudaStreamWaitEvent(stream, joined));
  multiply<<<1, 1, 0, stream>>>(product, pair);
  CHECK(cudaMemcpyAsync(result, product, sizeof(int), cudaMemcpyDeviceToHost, stream));
  CHECK(cudaStreamEndCapture(stream, &graph));
  return graph;
}

void run(cudaGraphExec_t executable) {
  CHECK(cudaGraphLaunch(executable, stream));
  CHECK(cudaStreamSynchronize(stream));
}

int edges_in_picture(cudaGraph_t graph) {
  FILE* file = tmpfile();
  const std::string path = "/proc/self/fd/" + std::to_string(fileno(file));
  CHECK(cudaGraphDebugDotPrint(graph, path.c_str(), 0));
  int edges = 0;
  for (char line[1024]; fgets(line, sizeof line, file);) edges += strstr(line, " -> ") != nullptr;
  return edges;
}

int main() {
  int *result, *pair, *product;
  cudaMallocHost(&result, sizeof(int));
  cudaMalloc(&pair, 2 * sizeof(int));
  cudaMalloc(&product, sizeof(int));
  cudaStreamCreate(&stream);
  cudaStreamCreate(&side);
  cudaEventCreate(&forked);
  cudaEventCreate(&joined);

  *result = -1;
  cudaGraph_t graph = capture(result, pair, product, 5);
  assert(*result == -1);
  size_t nodes = 0;
  CHECK(cudaGraphGetNodes(graph, nullptr, &nodes));
  assert(nodes == 5);
  cudaGraphExec_t executable;
  CHECK(cudaGraphInstantiate(&executable, graph, nullptr, nullptr, 0));
  CHECK(cudaGraphDestroy(graph));
  run(executable);
  assert(*result == 15);

  graph = capture(result, pair, product, 7);
  cudaGraphNode_t culprit;
  cudaGraphExecUpdateResult outcome;
  CHECK(cudaGraphExecUpdate(executable, graph, &culprit, &outcome));
  CHECK(cudaGraphDestroy(graph));
  run(executable);
  assert(*result == 21);
  CHECK(cudaGraphExecDestroy(executable));

  int* scratch;
  cudaStreamCaptureStatus state;
  CHECK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  CHECK(cudaMallocAsync(&scratch, sizeof(int), stream));
  multiply<<<1, 1, 0, stream>>>(scratch, pair);
  add<<<1, 1, 0, stream>>>(scratch, 1);
  CHECK(cudaMemcpyAsync(result, scratch, sizeof(int), cudaMemcpyDeviceToHost, stream));
  CHECK(cudaFreeAsync(scratch, stream));
  CHECK(cudaStreamGetCaptureInfo(stream, &state, nullptr));
  assert(state == cudaStreamCaptureStatusActive);
  CHECK(cudaStreamEndCapture(stream, &graph));
  assert(edges_in_picture(graph) == 4);
  CHECK(cudaGraphInstantiateWithFlags(&executable, graph, 0));
  for (int i = 0; i < 2; i++) {
    *result = 0;
    run(executable);
    assert(*result == 22);
  }
  CHECK(cudaGraphExecDestroy(executable));
  CHECK(cudaGraphDestroy(graph));

  cudaFree(product);
  cudaFree(pair);
  cudaFreeHost(result);
  puts("ok");
}
