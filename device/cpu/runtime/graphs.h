// Graphs of work, whether captured from streams or built node by node.
#pragma once

#include <cuda_runtime_api.h>

#include <memory>
#include <optional>
#include <span>
#include <variant>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/container/node_hash_map.h"
#include "device/cpu/runtime/scheduler.h"
#include "device/cpu/runtime/work.h"

namespace cudacheck::cpu::cudart {

// A cudaGraphEdgeData, which older toolkits lack. Zero is a plain dependency.
using EdgeData = uint64_t;

struct NoAction {};
struct ChildGraph {
  cudaGraph_t graph = nullptr;  // the node's own copy
};
struct EventRecord {
  cudaEvent_t event = nullptr;
};
struct EventWait {
  cudaEvent_t event = nullptr;
};
// Memory that is allocated during a capture exists from then on, until the last graph that would
// free it is destroyed.
struct GraphAllocation {
  Address base = 0;
};
struct GraphFree {
  std::shared_ptr<const Address> base;
};

using Action = std::variant<NoAction, KernelWork, CopyWork, SetWork, HostWork, ChildGraph,
                            EventRecord, EventWait, GraphAllocation, GraphFree>;

struct Node {
  cudaGraph_t graph = nullptr;
  Action action;
  std::vector<cudaGraphNode_t> dependencies;
  bool enabled = true;
  std::vector<void*> arguments;  // lent out by cudaGraphKernelNodeGetParams
};

struct Graph {
  std::vector<cudaGraphNode_t> nodes;
  absl::flat_hash_map<cudaGraphNode_t, cudaGraphNode_t> copies;  // in a clone, by original
  bool is_child = false, executable = false;
  uint64_t flags = 0;  // of its instantiation
  Frontier last_launch;
};

// An executable graph is a clone that the program knows by another type.
inline cudaGraph_t AsGraph(cudaGraphExec_t executable) {
  return reinterpret_cast<cudaGraph_t>(executable);
}

// The caller holds the runtime's lock.
class Graphs {
 public:
  cudaGraph_t Create();
  cudaGraph_t Clone(cudaGraph_t original);
  void Destroy(cudaGraph_t graph);
  // Gives the nodes of `graph` the actions of `source`, which has the same shape.
  void CopyActions(cudaGraph_t graph, cudaGraph_t source);

  Graph* Find(cudaGraph_t graph);
  Graph* Find(cudaGraphExec_t executable);
  Node* Find(cudaGraphNode_t node);
  // The node of an executable graph that was made from `original`.
  Node* Find(cudaGraphExec_t executable, cudaGraphNode_t original);
  // Whether the graph exists and has the nodes that the program lists.
  bool Holds(cudaGraph_t graph, const cudaGraphNode_t* nodes, size_t count);

  // These copy a child graph.
  cudaGraphNode_t AddNode(cudaGraph_t graph, std::span<const cudaGraphNode_t> dependencies,
                          Action action);
  void SetAction(Node& node, Action action);
  void DestroyNode(cudaGraphNode_t node);

  // What to do for a launch, children included, each after what it depends on. Empty on a cycle.
  std::optional<std::vector<Action>> Flatten(cudaGraph_t graph);

  GraphFree FreeWithLastGraph(Address base);
  // The memory whose last graph has gone.
  std::vector<Address> TakeReleased() { return std::exchange(released_, {}); }

 private:
  bool AppendActions(cudaGraph_t graph, std::vector<Action>& actions);

  std::vector<Address> released_;  // outlives the nodes, which add to it
  absl::node_hash_map<cudaGraph_t, Graph> graphs_;
  absl::node_hash_map<cudaGraphNode_t, Node> nodes_;
};

}  // namespace cudacheck::cpu::cudart
