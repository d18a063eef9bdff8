// A graph's life and its shape: nodes and edges.
#include <algorithm>
#include <fstream>

#include "device/cpu/api/api.h"

namespace cudacheck::cpu::cudart {
namespace {

cudaError_t CreateGraph(Runtime& runtime, cudaGraph_t* graph, unsigned flags) {
  if (graph == nullptr || flags != 0) return cudaErrorInvalidValue;
  return Give(graph, runtime.graphs.Create());
}

cudaError_t Clone(Runtime& runtime, cudaGraph_t* clone, cudaGraph_t graph) {
  if (clone == nullptr || runtime.graphs.Find(graph) == nullptr) return cudaErrorInvalidValue;
  return Give(clone, runtime.graphs.Clone(graph));
}

cudaError_t DestroyGraph(Runtime& runtime, cudaGraph_t handle) {
  const Graph* graph = runtime.graphs.Find(handle);
  if (graph == nullptr || graph->is_child) return cudaErrorInvalidValue;
  if (runtime.streams.IsCapturedInto(handle)) return cudaErrorIllegalState;
  runtime.DestroyGraph(handle);
  return cudaSuccess;
}

cudaError_t DestroyNode(Runtime& runtime, cudaGraphNode_t handle) {
  const Node* node = runtime.graphs.Find(handle);
  if (node == nullptr) return cudaErrorInvalidValue;
  if (runtime.streams.IsCapturedInto(node->graph)) return cudaErrorIllegalState;
  runtime.graphs.DestroyNode(handle);
  return cudaSuccess;
}

cudaError_t FindInClone(Runtime& runtime, cudaGraphNode_t* copy, cudaGraphNode_t original,
                        cudaGraph_t handle) {
  const Graph* clone = runtime.graphs.Find(handle);
  if (clone == nullptr || !clone->copies.contains(original)) return cudaErrorInvalidValue;
  return Give(copy, clone->copies.at(original));
}

// Without a list, the program asks how long it would be. Spare entries become null.
cudaError_t GiveList(const Nodes& nodes, cudaGraphNode_t* list, EdgeData* edge_data,
                     size_t* count) {
  if (count == nullptr) return cudaErrorInvalidValue;
  if (list == nullptr) return Give(count, nodes.size());
  size_t given = std::min(*count, nodes.size());
  std::fill(std::copy_n(nodes.begin(), given, list), list + *count, nullptr);
  if (edge_data != nullptr) std::fill_n(edge_data, *count, EdgeData{});
  return Give(count, given);
}

template <bool kOnlyRoots>
cudaError_t GetNodes(Runtime& runtime, cudaGraph_t handle, cudaGraphNode_t* list, size_t* count) {
  const Graph* graph = runtime.graphs.Find(handle);
  if (graph == nullptr) return cudaErrorInvalidValue;
  Nodes nodes = graph->nodes;
  std::erase_if(nodes, [&](cudaGraphNode_t node) {
    return kOnlyRoots && !runtime.graphs.Find(node)->dependencies.empty();
  });
  return GiveList(nodes, list, nullptr, count);
}

// From CUDA 12.3 on, the calls about edges have a form that takes edge data. `Data` is that
// argument, or nothing.
template <typename... Data>
struct Edges {
  static EdgeData* Given(EdgeData* data = nullptr) { return data; }

  static cudaError_t Get(Runtime& runtime, cudaGraph_t handle, cudaGraphNode_t* from,
                         cudaGraphNode_t* to, Data... data, size_t* count) {
    const Graph* graph = runtime.graphs.Find(handle);
    if (graph == nullptr || count == nullptr || (from == nullptr) != (to == nullptr)) {
      return cudaErrorInvalidValue;
    }
    Nodes sources, targets;
    for (cudaGraphNode_t node : graph->nodes) {
      const Nodes& before = runtime.graphs.Find(node)->dependencies;
      sources.insert(sources.end(), before.begin(), before.end());
      targets.resize(sources.size(), node);
    }
    size_t room = *count;
    GiveList(sources, from, nullptr, &room);
    return GiveList(targets, to, Given(data...), count);
  }

  static cudaError_t Before(Runtime& runtime, cudaGraphNode_t handle, cudaGraphNode_t* list,
                            Data... data, size_t* count) {
    const Node* node = runtime.graphs.Find(handle);
    if (node == nullptr) return cudaErrorInvalidValue;
    return GiveList(node->dependencies, list, Given(data...), count);
  }

  static cudaError_t After(Runtime& runtime, cudaGraphNode_t handle, cudaGraphNode_t* list,
                           Data... data, size_t* count) {
    const Node* node = runtime.graphs.Find(handle);
    if (node == nullptr) return cudaErrorInvalidValue;
    Nodes nodes = runtime.graphs.Find(node->graph)->nodes;
    std::erase_if(nodes, [&](cudaGraphNode_t other) {
      return std::ranges::count(runtime.graphs.Find(other)->dependencies, handle) == 0;
    });
    return GiveList(nodes, list, Given(data...), count);
  }

  template <bool kAdds>
  static cudaError_t Change(Runtime& runtime, cudaGraph_t graph, const cudaGraphNode_t* from,
                            const cudaGraphNode_t* to, Data..., size_t count) {
    if (!runtime.graphs.Holds(graph, from, count) || !runtime.graphs.Holds(graph, to, count)) {
      return cudaErrorInvalidValue;
    }
    for (size_t i = 0; i < count; ++i) {
      Nodes& before = runtime.graphs.Find(to[i])->dependencies;
      bool present = std::ranges::count(before, from[i]) != 0;
      if (present == kAdds || from[i] == to[i]) return cudaErrorInvalidValue;
      if (kAdds) {
        before.push_back(from[i]);
      } else {
        std::erase(before, from[i]);
      }
    }
    return cudaSuccess;
  }
};

using Plain = Edges<>;
using WithData = Edges<EdgeData*>;

// The shape alone, whatever details the flags ask for.
cudaError_t PrintDot(Runtime& runtime, cudaGraph_t handle, const char* path, unsigned /*flags*/) {
  // In the order of cudaGraphNodeType.
  constexpr std::array kLabels{"KERNEL", "MEMCPY", "MEMSET",     "HOST",
                               "GRAPH",  "EMPTY",  "EVENT_WAIT", "EVENT_RECORD",
                               "SIGNAL", "WAIT",   "MEM_ALLOC",  "MEM_FREE"};
  const Graph* graph = runtime.graphs.Find(handle);
  if (graph == nullptr || path == nullptr) return cudaErrorInvalidValue;
  std::ofstream file(path);
  file << "digraph dot {\n";
  for (cudaGraphNode_t id : graph->nodes) {
    const Node& node = *runtime.graphs.Find(id);
    file << "n" << id << " [label=" << kLabels.at(NodeTypeOf(node.work)) << "];\n";
    for (cudaGraphNode_t before : node.dependencies)
      file << "n" << before << " -> n" << id << ";\n";
  }
  return file << "}\n" << std::flush ? cudaSuccess : cudaErrorOperatingSystem;
}

}  // namespace

std::vector<Row> GraphCalls() {
  return {
      CUDACHECK_QUERY(cudaGraphCreate, CreateGraph),
      CUDACHECK_QUERY(cudaGraphClone, Clone),
      CUDACHECK_QUERY(cudaGraphDestroy, DestroyGraph),
      CUDACHECK_QUERY(cudaGraphDebugDotPrint, PrintDot),
      CUDACHECK_QUERY(cudaGraphDestroyNode, DestroyNode),
      CUDACHECK_QUERY(cudaGraphNodeFindInClone, FindInClone),
      CUDACHECK_QUERY(cudaGraphGetNodes, GetNodes<false>),
      CUDACHECK_QUERY(cudaGraphGetRootNodes, GetNodes<true>),
      Versioned<Plain::Get>("cudaGraphGetEdges").Before(13000),
      Versioned<WithData::Get>("cudaGraphGetEdges").Since(13000),
      Versioned<WithData::Get>("cudaGraphGetEdges_v2"),
      Versioned<Plain::Before>("cudaGraphNodeGetDependencies").Before(13000),
      Versioned<WithData::Before>("cudaGraphNodeGetDependencies").Since(13000),
      Versioned<WithData::Before>("cudaGraphNodeGetDependencies_v2"),
      Versioned<Plain::After>("cudaGraphNodeGetDependentNodes").Before(13000),
      Versioned<WithData::After>("cudaGraphNodeGetDependentNodes").Since(13000),
      Versioned<WithData::After>("cudaGraphNodeGetDependentNodes_v2"),
      Versioned<Plain::Change<true>>("cudaGraphAddDependencies").Before(13000),
      Versioned<WithData::Change<true>>("cudaGraphAddDependencies").Since(13000),
      Versioned<WithData::Change<true>>("cudaGraphAddDependencies_v2"),
      Versioned<Plain::Change<false>>("cudaGraphRemoveDependencies").Before(13000),
      Versioned<WithData::Change<false>>("cudaGraphRemoveDependencies").Since(13000),
      Versioned<WithData::Change<false>>("cudaGraphRemoveDependencies_v2"),
  };
}

}  // namespace cudacheck::cpu::cudart
