// The fake libcuda.so.1: reading and changing the nodes of a graph.
#include <algorithm>
#include <cstring>

#include "tests/fake_gpu/driver.h"

// The GPU device asks for the first version of these, where cuda.h names a later one.
#undef cuGraphGetEdges
#undef cuGraphKernelNodeGetParams
#undef cuGraphKernelNodeSetParams
#undef cuGraphExecKernelNodeSetParams

namespace cudacheck::fake_gpu {
namespace {

struct KernelNode {
  CUfunction function;
  dim3 grid, block;
  unsigned shared_bytes;
  void **arguments, **extra;
};

KernelLaunch LaunchOf(const KernelNode& node) {
  return {FunctionOf(node.function), {node.grid, node.block, node.shared_bytes}, node.arguments};
}

KernelNode DescribedKernel(CUgraphNode node) {
  const KernelLaunch& launch = ActionOf<KernelLaunch>(node);
  return {reinterpret_cast<CUfunction>(launch.function), launch.geometry.grid,
          launch.geometry.block, static_cast<unsigned>(launch.geometry.shared_bytes),
          ArgumentsOf(From<Node>(node))};
}

struct NodeType {
  CUgraphNodeType operator()(const Nothing&) const { return CU_GRAPH_NODE_TYPE_EMPTY; }
  CUgraphNodeType operator()(const HostFunction&) const { return CU_GRAPH_NODE_TYPE_HOST; }
  CUgraphNodeType operator()(const KernelLaunch&) const { return CU_GRAPH_NODE_TYPE_KERNEL; }
  CUgraphNodeType operator()(const Copy&) const { return CU_GRAPH_NODE_TYPE_MEMCPY; }
  CUgraphNodeType operator()(const Set&) const { return CU_GRAPH_NODE_TYPE_MEMSET; }
  CUgraphNodeType operator()(const ChildGraph&) const { return CU_GRAPH_NODE_TYPE_GRAPH; }
  CUgraphNodeType operator()(const GraphAllocation&) const { return CU_GRAPH_NODE_TYPE_MEM_ALLOC; }
  CUgraphNodeType operator()(const GraphFree&) const { return CU_GRAPH_NODE_TYPE_MEM_FREE; }
  CUgraphNodeType operator()(const EventRecord&) const { return CU_GRAPH_NODE_TYPE_EVENT_RECORD; }
  CUgraphNodeType operator()(const EventWait&) const { return CU_GRAPH_NODE_TYPE_WAIT_EVENT; }
};

// `host_kind` is the mixed direction that has this side on the host.
CUmemorytype TypeOfSide(cudaMemcpyKind kind, cudaMemcpyKind host_kind) {
  if (kind == cudaMemcpyDefault) return CU_MEMORYTYPE_UNIFIED;
  return kind == cudaMemcpyHostToHost || kind == host_kind ? CU_MEMORYTYPE_HOST
                                                           : CU_MEMORYTYPE_DEVICE;
}

size_t RowsPerSlice(Rows rows) { return rows.pitch == 0 ? 0 : rows.slice_pitch / rows.pitch; }

// Of a side's two address fields, only the one that its type selects is set.
CUDA_MEMCPY3D Described(const Copy& copy) {
  CUDA_MEMCPY3D result{.srcMemoryType = TypeOfSide(copy.kind, cudaMemcpyHostToDevice),
                       .srcPitch = copy.from.pitch,
                       .srcHeight = RowsPerSlice(copy.from),
                       .dstMemoryType = TypeOfSide(copy.kind, cudaMemcpyDeviceToHost),
                       .dstPitch = copy.to.pitch,
                       .dstHeight = RowsPerSlice(copy.to),
                       .WidthInBytes = copy.extent.width,
                       .Height = copy.extent.height,
                       .Depth = copy.extent.depth};
  if (result.srcMemoryType == CU_MEMORYTYPE_HOST) {
    result.srcHost = reinterpret_cast<void*>(copy.from.base);
  } else {
    result.srcDevice = copy.from.base;
  }
  if (result.dstMemoryType == CU_MEMORYTYPE_HOST) {
    result.dstHost = reinterpret_cast<void*>(copy.to.base);
  } else {
    result.dstDevice = copy.to.base;
  }
  return result;
}

}  // namespace

extern "C" {

CUresult cuGraphGetNodes(CUgraph graph, CUgraphNode* nodes, size_t* count) {
  return Anywhere([&](Card&) { ListNodes(From<Graph>(graph), nodes, count); });
}
CUresult cuGraphGetEdges(CUgraph graph, CUgraphNode* from, CUgraphNode* to, size_t* count) {
  return Anywhere([&](Card&) { ListEdges(From<Graph>(graph), from, to, count); });
}
#if CUDA_VERSION >= 12030
// Every edge is of the default kind, whose data is all zero.
CUresult cuGraphGetEdges_v2(CUgraph graph, CUgraphNode* from, CUgraphNode* to,
                            CUgraphEdgeData* data, size_t* count) {
  return Anywhere([&](Card&) {
    Require(data == nullptr || from != nullptr);
    ListEdges(From<Graph>(graph), from, to, count);
    if (data != nullptr) std::fill_n(data, *count, CUgraphEdgeData{});
  });
}
#endif
CUresult cuGraphNodeGetType(CUgraphNode node, CUgraphNodeType* type) {
  return Anywhere([&](Card&) { *type = std::visit(NodeType(), From<Node>(node).action); });
}
CUresult cuGraphMemcpyNodeGetParams(CUgraphNode node, CUDA_MEMCPY3D* result) {
  return Anywhere([&](Card&) { *result = Described(ActionOf<Copy>(node)); });
}
CUresult cuGraphMemsetNodeGetParams(CUgraphNode node, CUDA_MEMSET_NODE_PARAMS* result) {
  return Anywhere([&](Card&) {
    const Set& set = ActionOf<Set>(node);
    if (set.extent.depth > 1) Lacks("a 3D set as a node");
    *result = {.dst = set.to.base,
               .pitch = set.to.pitch,
               .elementSize = static_cast<unsigned>(set.element.size()),
               .width = set.extent.width / set.element.size(),
               .height = set.extent.height};
    std::memcpy(&result->value, set.element.data(), set.element.size());
  });
}
CUresult cuGraphChildGraphNodeGetGraph(CUgraphNode node, CUgraph* graph) {
  return Anywhere([&](Card&) { Give(graph, ActionOf<ChildGraph>(node).graph.get()); });
}
CUresult cuGraphMemAllocNodeGetParams(CUgraphNode node, CUDA_MEM_ALLOC_NODE_PARAMS* result) {
  return Anywhere([&](Card&) {
    const Range range = ActionOf<GraphAllocation>(node).range;
    *result = {.poolProps = {.allocType = CU_MEM_ALLOCATION_TYPE_PINNED,
                             .location = {.type = CU_MEM_LOCATION_TYPE_DEVICE,
                                          .id = DeviceOf(range.begin)}},
               .bytesize = range.size,
               .dptr = range.begin};
  });
}
CUresult cuGraphMemFreeNodeGetParams(CUgraphNode node, CUdeviceptr* base) {
  return Anywhere([&](Card&) { *base = ActionOf<GraphFree>(node).base; });
}
CUresult cuGraphEventRecordNodeGetEvent(CUgraphNode node, CUevent* event) {
  return Anywhere([&](Card&) { Give(event, ActionOf<EventRecord>(node).event); });
}
CUresult cuGraphEventWaitNodeGetEvent(CUgraphNode node, CUevent* event) {
  return Anywhere([&](Card&) { Give(event, ActionOf<EventWait>(node).event); });
}

CUresult cuGraphKernelNodeGetParams(CUgraphNode node, KernelNode* result) {
  return Anywhere([&](Card&) { *result = DescribedKernel(node); });
}
CUresult cuGraphKernelNodeSetParams(CUgraphNode node, const KernelNode* given) {
  return Anywhere([&](Card&) { From<Node>(node).action = LaunchOf(*given); });
}
CUresult cuGraphExecKernelNodeSetParams(CUgraphExec executable, CUgraphNode node,
                                        const KernelNode* given) {
  return Anywhere([&](Card&) { InstanceOf(executable, node).action = LaunchOf(*given); });
}

#if CUDA_VERSION >= 12000
// The second version appends a kernel and a context, which are null where there is a function.
CUresult cuGraphKernelNodeGetParams_v2(CUgraphNode node, CUDA_KERNEL_NODE_PARAMS* result) {
  *result = {};
  return Anywhere([&](Card&) {
    const KernelNode first_version = DescribedKernel(node);
    std::memcpy(static_cast<void*>(result), &first_version, sizeof first_version);
  });
}
#endif

}  // extern "C"
}  // namespace cudacheck::fake_gpu
