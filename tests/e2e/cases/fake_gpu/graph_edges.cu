// The fake keeps a graph's edges, added or captured, and runs the nodes as they say.
// devices: fake-gpu
#include "parts/fake_gpu.h"

__global__ void append(int* number, int digit) { *number = *number * 10 + digit; }

cudaStream_t trunk, branch;
int* numbers;  // two, pinned

cudaGraphNode_t AddAppend(cudaGraph_t graph, const cudaGraphNode_t* after, int digit) {
  void* arguments[] = {&numbers, &digit};
  const cudaKernelNodeParams kernel{reinterpret_cast<void*>(append), 1, 1, 0, arguments};
  cudaGraphNode_t node;
  CUDA(cudaGraphAddKernelNode(&node, graph, after, after != nullptr, &kernel));
  return node;
}

cudaGraphExec_t Instantiate(cudaGraph_t graph) {
  cudaGraphExec_t executable;
  CUDA(cudaGraphInstantiateWithFlags(&executable, graph, 0));
  CUDA(cudaGraphDestroy(graph));
  numbers[0] = numbers[1] = 0;
  return executable;
}

void TestAddedEdges() {
  cudaGraph_t graph;
  CUDA(cudaGraphCreate(&graph, 0));
  const cudaGraphNode_t second = AddAppend(graph, nullptr, 2), first = AddAppend(graph, nullptr, 1);
#if CUDART_VERSION >= 13000
  CUDA(cudaGraphAddDependencies(graph, &first, &second, nullptr, 1));
#else
  CUDA(cudaGraphAddDependencies(graph, &first, &second, 1));
#endif
  const cudaGraphExec_t executable = Instantiate(graph);
  CUDA(cudaGraphLaunch(executable, trunk));
  CUDA(cudaGraphLaunch(executable, branch));
  CUDA(cudaStreamSynchronize(branch));
  MUST(numbers[0] == 1212);
  CUDA(cudaGraphExecDestroy(executable));
}

void TestForkAndJoin(cudaEvent_t event) {
  cudaGraph_t graph;
  CUDA(cudaStreamBeginCapture(trunk, cudaStreamCaptureModeGlobal));
  append<<<1, 1, 0, trunk>>>(numbers, 1);
  CUDA(cudaEventRecord(event, trunk));
  CUDA(cudaStreamWaitEvent(branch, event));
  append<<<1, 1, 0, branch>>>(numbers, 2);
  append<<<1, 1, 0, trunk>>>(numbers + 1, 7);
  CUDA(cudaEventRecord(event, branch));
  CUDA(cudaStreamWaitEvent(trunk, event));
  append<<<1, 1, 0, trunk>>>(numbers, 3);
  CUDA(cudaStreamEndCapture(trunk, &graph));

  CUgraphNode nodes[4], from[5], to[5];
  size_t count = 4;
  DRIVER(cuGraphGetNodes, graph, nodes, &count);
  const auto edges = reinterpret_cast<CUresult (*)(CUgraph, CUgraphNode*, CUgraphNode*, size_t*)>(
      dlsym(dlopen("libcuda.so.1", RTLD_LAZY), "cuGraphGetEdges"));
  count = 5;
  MUST(edges(graph, from, to, &count) == CUDA_SUCCESS && count == 4 && to[4] == nullptr);
  const int expected[4][2] = {{0, 1}, {0, 2}, {2, 3}, {1, 3}};
  for (int i = 0; i < 4; ++i)
    MUST(from[i] == nodes[expected[i][0]] && to[i] == nodes[expected[i][1]]);

  const cudaGraphExec_t executable = Instantiate(graph);
  CUDA(cudaGraphLaunch(executable, branch));
  CUDA(cudaStreamSynchronize(branch));
  MUST(numbers[0] == 123 && numbers[1] == 7);
  CUDA(cudaGraphExecDestroy(executable));
}

void TestEventNodes(cudaEvent_t event) {
  cudaGraph_t graph;
  cudaGraphNode_t wait, record;
  cudaEvent_t done, told;
  CUDA(cudaEventCreate(&done));
  CUDA(cudaGraphCreate(&graph, 0));
  CUDA(cudaGraphAddEventWaitNode(&wait, graph, nullptr, 0, event));
  const cudaGraphNode_t kernel = AddAppend(graph, &wait, 2);
  CUDA(cudaGraphAddEventRecordNode(&record, graph, &kernel, 1, done));
  DRIVER(cuGraphEventWaitNodeGetEvent, wait, &told);
  MUST(told == event);
  DRIVER(cuGraphEventRecordNodeGetEvent, record, &told);
  MUST(told == done);

  const cudaGraphExec_t executable = Instantiate(graph);
  append<<<1, 1, 0, branch>>>(numbers, 1);
  CUDA(cudaEventRecord(event, branch));
  CUDA(cudaGraphLaunch(executable, trunk));
  CUDA(cudaEventSynchronize(done));
  MUST(numbers[0] == 12);
  CUDA(cudaStreamSynchronize(trunk));
  CUDA(cudaGraphExecDestroy(executable));
  CUDA(cudaEventDestroy(done));
}

int main() {
  cudaEvent_t event;
  CUDA(cudaMallocHost(&numbers, 2 * sizeof(int)));
  CUDA(cudaStreamCreate(&trunk));
  CUDA(cudaStreamCreate(&branch));
  CUDA(cudaEventCreate(&event));
  TestAddedEdges();
  TestForkAndJoin(event);
  TestEventNodes(event);
  CUDA(cudaFreeHost(numbers));
  puts("ok");
}
