// From the nodes that the driver holds back to operations.
#include "device/gpu/parts.h"
#include "operations/parameters.h"

namespace cudacheck::gpu {
namespace {

template <typename Parameters, typename Describe>
Action Read(CUresult (*get)(CUgraphNode, Parameters*), CUgraphNode node, Describe describe) {
  Parameters parameters{};
  return get(node, &parameters) == CUDA_SUCCESS ? Action(describe(parameters)) : Undecoded{};
}

Action ActionOf(Parts& parts, CUgraphNode node) {
  const Driver& driver = parts.driver;
  CUgraphNodeType type{};
  if (driver.node_type(node, &type) != CUDA_SUCCESS) return Undecoded{};
  switch (type) {
    case CU_GRAPH_NODE_TYPE_KERNEL: {
      // Only a twin's parameters are known.
      LaunchKernel launch;
      if (Driver::KernelNode held{}; driver.kernel_node(node, &held) == CUDA_SUCCESS) {
        launch = {.launch = {"", held.grid, held.block, held.shared_bytes},
                  .arguments = held.arguments};
        launch.Bind(parts.launcher.KernelOfTwin(held.function));
      }
      return launch;
    }
    case CU_GRAPH_NODE_TYPE_MEMCPY:
      return Read(driver.copy_node, node, DescribeDriverCopy);
    case CU_GRAPH_NODE_TYPE_MEMSET:
      return Read(driver.fill_node, node, DescribeFillNode<CUDA_MEMSET_NODE_PARAMS>);
    case CU_GRAPH_NODE_TYPE_GRAPH:
      return Read(driver.child_graph, node, [](CUgraph graph) { return ChildGraph{graph}; });
    case CU_GRAPH_NODE_TYPE_MEM_ALLOC:
      return Read(driver.allocation_node, node, [](const CUDA_MEM_ALLOC_NODE_PARAMS& given) {
        return Allocate{.range = {given.dptr, given.bytesize}};
      });
    case CU_GRAPH_NODE_TYPE_MEM_FREE:
      return Read(driver.free_node, node,
                  [](CUdeviceptr pointer) { return Free{.pointer = pointer}; });
    case CU_GRAPH_NODE_TYPE_HOST:
    case CU_GRAPH_NODE_TYPE_EMPTY:
    case CU_GRAPH_NODE_TYPE_WAIT_EVENT:
    case CU_GRAPH_NODE_TYPE_EVENT_RECORD:
      return Nothing{};
    default:
      return Undecoded{};
  }
}

}  // namespace

void AppendNodes(Parts& parts, CUgraph graph, std::vector<GraphNode>& nodes) {
  size_t count = 0;
  parts.driver.graph_nodes(graph, nullptr, &count);
  std::vector<CUgraphNode> handles(count);
  if (count != 0) parts.driver.graph_nodes(graph, handles.data(), &count);
  for (CUgraphNode handle : handles) {
    Action action = ActionOf(parts, handle);
    if (const auto* child = std::get_if<ChildGraph>(&action)) {
      AppendNodes(parts, child->graph, nodes);
    } else {
      nodes.push_back({handle, {std::move(action)}});
    }
  }
}

}  // namespace cudacheck::gpu
