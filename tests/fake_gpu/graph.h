// The work that the fake GPU can be given, and graphs of it.
#pragma once

#include <functional>
#include <list>
#include <variant>

#include "tests/fake_gpu/hardware.h"

namespace cudacheck::fake_gpu {

struct Event;
struct Graph;

struct Nothing {};
using HostFunction = std::function<void()>;
struct ChildGraph {
  std::shared_ptr<Graph> graph;
};
struct GraphAllocation {
  Range range;
};
struct GraphFree {
  Address base;
};
struct EventRecord {
  Event* event;
};
struct EventWait {
  Event* event;
};
using Action = std::variant<Nothing, HostFunction, KernelLaunch, Copy, Set, ChildGraph,
                            GraphAllocation, GraphFree, EventRecord, EventWait>;

struct Node {
  Action action;
  std::vector<const Node*> after;  // the nodes that it depends on
  const Node* original = nullptr;  // of a node in a clone
  std::vector<void*> arguments;    // for a caller who asks for a kernel's
};

struct Graph {
  Node& Add(Action action, std::vector<const Node*> after);
  void Connect(const Node& from, Node& to);
  bool Has(const Node* node) const;
  // Each node comes after its dependencies, and otherwise as it was created. Fails for a cycle.
  std::vector<const Node*> InOrder() const;
  // With clones of its child graphs.
  std::shared_ptr<Graph> Clone() const;
  // The node, here or in a child graph, that is the clone of the given one. Null if there is none.
  Node* CloneOf(const Node& original);

  std::list<Node> nodes;
};

// As cudaGraphGetNodes, in the order of their creation.
void ListNodes(const Graph& graph, cudaGraphNode_t* nodes, size_t* count);
// As cudaGraphGetEdges.
void ListEdges(const Graph& graph, cudaGraphNode_t* from, cudaGraphNode_t* to, size_t* count);
// Pointers to a kernel node's arguments.
void** ArgumentsOf(Node& node);

}  // namespace cudacheck::fake_gpu
