// From the nodes that the driver holds back to operations.
#include <cstring>

#include "absl/container/flat_hash_map.h"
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
      if (launch.kernel != nullptr) {
        LaunchWord word;
        std::memcpy(&word, launch.arguments[launch.kernel->info.parameters.size()], sizeof word);
        launch.launch.stack = static_cast<StackId>(word.stack);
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
    case CU_GRAPH_NODE_TYPE_WAIT_EVENT:
      return Read(driver.awaited_event, node, [](CUevent event) { return AwaitEvent{event}; });
    case CU_GRAPH_NODE_TYPE_EVENT_RECORD:
      return Read(driver.recorded_event, node, [](CUevent event) { return RecordEvent{event}; });
    case CU_GRAPH_NODE_TYPE_HOST:
      return HostFunction{};
    case CU_GRAPH_NODE_TYPE_EMPTY:
      return Nothing{};
    default:
      return Undecoded{};
  }
}

// False if the driver does not tell. An edge's data only lets kernels overlap that then wait for
// each other by themselves.
bool ReadEdges(const Driver& driver, CUgraph graph, std::vector<CUgraphNode>& from,
               std::vector<CUgraphNode>& to) {
  std::vector<uint64_t> data;
  size_t count = 0;
  const auto read = [&] {
    return (driver.graph_edges_with_data != nullptr
                ? driver.graph_edges_with_data(graph, from.data(), to.data(), data.data(), &count)
                : driver.graph_edges(graph, from.data(), to.data(), &count)) == CUDA_SUCCESS;
  };
  if (!read()) return false;
  from.resize(count);
  to.resize(count);
  data.resize(count);
  return count == 0 || read();
}

}  // namespace

std::vector<GraphNode> ReadNodes(Parts& parts, CUgraph graph) {
  std::vector<CUgraphNode> from, to;
  if (!ReadEdges(parts.driver, graph, from, to)) return {{.operation = {Undecoded{}}}};
  absl::flat_hash_map<CUgraphNode, std::vector<CUgraphNode>> dependencies;
  for (size_t edge = 0; edge < from.size(); ++edge) dependencies[to[edge]].push_back(from[edge]);

  size_t count = 0;
  parts.driver.graph_nodes(graph, nullptr, &count);
  std::vector<CUgraphNode> handles(count);
  if (count != 0) parts.driver.graph_nodes(graph, handles.data(), &count);
  std::vector<GraphNode> nodes;
  for (CUgraphNode handle : handles) {
    Operation operation{ActionOf(parts, handle)};
    if (const auto* kernel = operation.As<LaunchKernel>())
      operation.call.stack = kernel->launch.stack;
    nodes.push_back({handle, std::move(operation), std::move(dependencies[handle])});
  }
  return nodes;
}

}  // namespace cudacheck::gpu
