#include "device/cpu/runtime/graphs.h"

#include <algorithm>
#include <functional>
#include <queue>

#include "device/cpu/runtime/handle_table.h"

namespace cudacheck::cpu::cudart {

cudaGraph_t Graphs::Create() {
  auto graph = reinterpret_cast<cudaGraph_t>(NextHandleValue());
  graphs_.try_emplace(graph);
  return graph;
}

cudaGraph_t Graphs::Clone(cudaGraph_t original) {
  cudaGraph_t handle = Create();
  Graph& clone = graphs_.at(handle);
  for (cudaGraphNode_t node : graphs_.at(original).nodes) {
    const Node& source = nodes_.at(node);
    clone.copies[node] = AddNode(handle, source.dependencies, source.work);
    nodes_.at(clone.copies[node]).source = node;
  }
  for (cudaGraphNode_t node : clone.nodes) {
    for (cudaGraphNode_t& before : nodes_.at(node).dependencies) before = clone.copies.at(before);
  }
  return handle;
}

void Graphs::Destroy(cudaGraph_t graph) {
  auto entry = graphs_.extract(graph);
  if (entry.empty()) return;
  for (cudaGraphNode_t node : entry.mapped().nodes) {
    SetWork(nodes_.at(node), {});
    nodes_.erase(node);
  }
}

void Graphs::CopyWork(cudaGraph_t graph, cudaGraph_t source) {
  const std::vector<cudaGraphNode_t>& targets = graphs_.at(graph).nodes;
  const std::vector<cudaGraphNode_t>& sources = graphs_.at(source).nodes;
  for (size_t i = 0; i < targets.size(); ++i) {
    SetWork(nodes_.at(targets[i]), nodes_.at(sources[i]).work);
    nodes_.at(targets[i]).source = sources[i];
  }
}

Graph* Graphs::Find(cudaGraph_t graph) {
  auto found = graphs_.find(graph);
  return found == graphs_.end() || found->second.executable ? nullptr : &found->second;
}

Graph* Graphs::Find(cudaGraphExec_t executable) {
  auto found = graphs_.find(AsGraph(executable));
  return found == graphs_.end() || !found->second.executable ? nullptr : &found->second;
}

Node* Graphs::Find(cudaGraphExec_t executable, cudaGraphNode_t original) {
  Graph* graph = Find(executable);
  if (graph == nullptr || !graph->copies.contains(original)) return nullptr;
  return Find(graph->copies.at(original));
}

Node* Graphs::Find(cudaGraphNode_t node) {
  auto found = nodes_.find(node);
  return found == nodes_.end() ? nullptr : &found->second;
}

bool Graphs::Holds(cudaGraph_t graph, const cudaGraphNode_t* nodes, size_t count) {
  if (!graphs_.contains(graph) || (nodes == nullptr && count != 0)) return false;
  return std::all_of(nodes, nodes + count, [&](cudaGraphNode_t handle) {
    const Node* node = Find(handle);
    return node != nullptr && node->graph == graph;
  });
}

cudaGraphNode_t Graphs::AddNode(cudaGraph_t graph, std::span<const cudaGraphNode_t> dependencies,
                                Work work) {
  Node node{graph, {}, {dependencies.begin(), dependencies.end()}};
  SetWork(node, std::move(work));
  auto handle = reinterpret_cast<cudaGraphNode_t>(NextHandleValue());
  nodes_.emplace(handle, std::move(node));
  graphs_.at(graph).nodes.push_back(handle);
  return handle;
}

void Graphs::SetWork(Node& node, Work work) {
  if (auto* child = std::get_if<ChildGraph>(&work.action)) {
    child->graph = Clone(child->graph);
    graphs_.at(child->graph).is_child = true;
  }
  if (auto* child = std::get_if<ChildGraph>(&node.work.action)) Destroy(child->graph);
  node.work = std::move(work);
}

void Graphs::DestroyNode(cudaGraphNode_t node) {
  Graph& graph = graphs_.at(nodes_.at(node).graph);
  SetWork(nodes_.at(node), {});
  nodes_.erase(node);
  std::erase(graph.nodes, node);
  for (cudaGraphNode_t other : graph.nodes) std::erase(nodes_.at(other).dependencies, node);
}

std::optional<Nodes> Graphs::InOrder(cudaGraph_t graph) {
  Nodes order;
  if (!graphs_.contains(graph) || !AppendInOrder(graph, order)) return std::nullopt;
  return order;
}

// Of the nodes that are ready, the oldest goes first: a captured graph runs in the captured order.
bool Graphs::AppendInOrder(cudaGraph_t graph, Nodes& order) {
  struct Links {
    size_t blockers = 0;
    std::vector<cudaGraphNode_t> blocked;
  };
  absl::flat_hash_map<cudaGraphNode_t, Links> links;
  std::priority_queue<cudaGraphNode_t, std::vector<cudaGraphNode_t>, std::greater<>> ready;
  const std::vector<cudaGraphNode_t>& nodes = graphs_.at(graph).nodes;
  for (cudaGraphNode_t handle : nodes) {
    const Node& node = nodes_.at(handle);
    links[handle].blockers = node.dependencies.size();
    for (cudaGraphNode_t before : node.dependencies) links[before].blocked.push_back(handle);
    if (node.dependencies.empty()) ready.push(handle);
  }
  size_t done = 0;
  for (; !ready.empty(); ++done) {
    cudaGraphNode_t handle = ready.top();
    ready.pop();
    const Node& node = nodes_.at(handle);
    if (const auto* child = std::get_if<ChildGraph>(&node.work.action)) {
      if (!AppendInOrder(child->graph, order)) return false;
    } else {
      order.push_back(handle);
    }
    for (cudaGraphNode_t next : links.at(handle).blocked) {
      if (--links.at(next).blockers == 0) ready.push(next);
    }
  }
  return done == nodes.size();
}

}  // namespace cudacheck::cpu::cudart
