// The fake driver describes each node of a graph as it was added or captured.
// devices: fake-gpu
#include <vector>

#include "parts/fake_gpu.h"

constexpr int kCount = 32, kBytes = kCount * sizeof(int);

__global__ void increment(int* values) { ++values[threadIdx.x]; }

CUdeviceptr AddressOf(void* pointer) { return reinterpret_cast<CUdeviceptr>(pointer); }

std::vector<CUgraphNode> NodesOf(CUgraph graph, const std::vector<CUgraphNodeType>& types) {
  size_t count = 0;
  DRIVER(cuGraphGetNodes, graph, nullptr, &count);
  MUST(count == types.size());
  std::vector<CUgraphNode> nodes(count);
  DRIVER(cuGraphGetNodes, graph, nodes.data(), &count);
  for (size_t i = 0; i < count; ++i) {
    CUgraphNodeType type;
    DRIVER(cuGraphNodeGetType, nodes[i], &type);
    MUST(type == types[i]);
  }
  return nodes;
}

void Run(cudaGraph_t graph, cudaStream_t stream) {
  cudaGraphExec_t executable;
  CUDA(cudaGraphInstantiateWithFlags(&executable, graph, 0));
  CUDA(cudaGraphLaunch(executable, stream));
  CUDA(cudaStreamSynchronize(stream));
  CUDA(cudaGraphExecDestroy(executable));
  CUDA(cudaGraphDestroy(graph));
}

void TestCapturedNodes(int* host, cudaStream_t stream) {
  int* values;
  cudaGraph_t graph;
  CUDA(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  CUDA(cudaMallocAsync(&values, kBytes, stream));
  CUDA(cudaMemsetAsync(values, 1, kBytes, stream));
  increment<<<1, kCount, 0, stream>>>(values);
  CUDA(cudaMemcpyAsync(host, values, kBytes, cudaMemcpyDeviceToHost, stream));
  CUDA(cudaFreeAsync(values, stream));
  CUDA(cudaStreamEndCapture(stream, &graph));

  const std::vector<CUgraphNode> nodes = NodesOf(
      graph, {CU_GRAPH_NODE_TYPE_MEM_ALLOC, CU_GRAPH_NODE_TYPE_MEMSET, CU_GRAPH_NODE_TYPE_KERNEL,
              CU_GRAPH_NODE_TYPE_MEMCPY, CU_GRAPH_NODE_TYPE_MEM_FREE});
  CUDA_MEM_ALLOC_NODE_PARAMS allocation;
  DRIVER(cuGraphMemAllocNodeGetParams, nodes[0], &allocation);
  MUST(allocation.dptr == AddressOf(values) && allocation.bytesize >= kBytes);
  CUDA_KERNEL_NODE_PARAMS kernel;
  DRIVER(cuGraphKernelNodeGetParams, nodes[2], &kernel);
  MUST(kernel.blockDimX == kCount && *static_cast<int**>(kernel.kernelParams[0]) == values);
  CUDA_MEMCPY3D copy;
  DRIVER(cuGraphMemcpyNodeGetParams, nodes[3], &copy);
  MUST(copy.srcMemoryType == CU_MEMORYTYPE_DEVICE && copy.srcDevice == AddressOf(values));
  MUST(copy.dstMemoryType == CU_MEMORYTYPE_HOST && copy.dstHost == host);
  MUST(copy.WidthInBytes == kBytes && copy.Height == 1 && copy.Depth == 1);
  CUdeviceptr freed;
  DRIVER(cuGraphMemFreeNodeGetParams, nodes[4], &freed);
  MUST(freed == AddressOf(values));

  Run(graph, stream);
  MUST(host[kCount - 1] == 0x01010102);
}

void TestChildGraph(int* host, cudaStream_t stream) {
  cudaGraph_t graph, child;
  cudaGraphNode_t node, empty;
  const cudaMemsetParams fill{host, 0, 7, sizeof(int), kCount, 1};
  CUDA(cudaGraphCreate(&child, 0));
  CUDA(cudaGraphAddMemsetNode(&node, child, nullptr, 0, &fill));
  CUDA(cudaGraphCreate(&graph, 0));
  CUDA(cudaGraphAddEmptyNode(&empty, graph, nullptr, 0));
  CUDA(cudaGraphAddChildGraphNode(&node, graph, &empty, 1, child));
  CUDA(cudaGraphDestroy(child));

  node = NodesOf(graph, {CU_GRAPH_NODE_TYPE_EMPTY, CU_GRAPH_NODE_TYPE_GRAPH})[1];
  DRIVER(cuGraphChildGraphNodeGetGraph, node, &child);
  CUDA_MEMSET_NODE_PARAMS set;
  DRIVER(cuGraphMemsetNodeGetParams, NodesOf(child, {CU_GRAPH_NODE_TYPE_MEMSET})[0], &set);
  MUST(set.dst == AddressOf(host) && set.value == 7 && set.elementSize == sizeof(int));
  MUST(set.width == kCount && set.height == 1);

  Run(graph, stream);
  MUST(host[kCount - 1] == 7);
}

int main() {
  int* host;
  cudaStream_t stream;
  CUDA(cudaMallocHost(&host, kBytes));
  CUDA(cudaStreamCreate(&stream));
  TestCapturedNodes(host, stream);
  TestChildGraph(host, stream);
  CUDA(cudaStreamDestroy(stream));
  CUDA(cudaFreeHost(host));
  puts("ok");
}
