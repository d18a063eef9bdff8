// Graphs of work, whether captured from streams or built node by node.
#pragma once

#include <cuda_runtime_api.h>

#include <optional>
#include <span>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/container/node_hash_map.h"
#include "device/cpu/runtime/scheduler.h"
#include "device/cpu/runtime/work.h"

namespace cudacheck::cpu::cudart {

// A cudaGraphEdgeData, which older toolkits lack. Zero is a plain dependency.
using EdgeData = uint64_t;

using Nodes = std::vector<cudaGraphNode_t>;

struct Node {
  cudaGraph_t graph = nullptr;
  Work work;  // a ChildGraph is the node's own copy
  std::vector<cudaGraphNode_t> dependencies;
  bool enabled = true;
  std::vector<void*> arguments;      // lent out by cudaGraphKernelNodeGetParams
  cudaGraphNode_t source = nullptr;  // in a clone, the node whose work it was given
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
  // Gives the nodes of `graph` the work of `source`, which has the same shape.
  void CopyWork(cudaGraph_t graph, cudaGraph_t source);

  Graph* Find(cudaGraph_t graph);
  Graph* Find(cudaGraphExec_t executable);
  Node* Find(cudaGraphNode_t node);
  // The node of an executable graph that was made from `original`.
  Node* Find(cudaGraphExec_t executable, cudaGraphNode_t original);
  // Whether the graph exists and has the nodes that the program lists.
  bool Holds(cudaGraph_t graph, const cudaGraphNode_t* nodes, size_t count);

  // These copy a child graph.
  cudaGraphNode_t AddNode(cudaGraph_t graph, std::span<const cudaGraphNode_t> dependencies,
                          Work work);
  void SetWork(Node& node, Work work);
  void DestroyNode(cudaGraphNode_t node);

  // The nodes, with those of a child graph in its place, each after what it depends on. Empty on a
  // cycle.
  std::optional<Nodes> InOrder(cudaGraph_t graph);

 private:
  bool AppendInOrder(cudaGraph_t graph, Nodes& order);

  absl::node_hash_map<cudaGraph_t, Graph> graphs_;
  absl::node_hash_map<cudaGraphNode_t, Node> nodes_;
};

}  // namespace cudacheck::cpu::cudart
