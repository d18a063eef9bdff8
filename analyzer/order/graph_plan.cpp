#include "analyzer/order/graph_plan.h"

#include <algorithm>
#include <functional>
#include <queue>

#include "absl/container/flat_hash_map.h"

namespace cudacheck::order {
namespace {

using Indices = std::vector<uint32_t>;

constexpr size_t kMostBranches = 256;

uint32_t BranchFor(GraphPlan& plan, const Indices& after) {
  for (const uint32_t before : after) {
    if (plan.last_of_branch[plan.steps[before].branch] == before) return plan.steps[before].branch;
  }
  if (plan.branches() == kMostBranches) {
    plan.has_merged_branches = true;
    return plan.nodes.size() % kMostBranches;
  }
  plan.last_of_branch.emplace_back();
  return plan.branches() - 1;
}

uint32_t AppendNode(GraphPlan& plan, GraphNode node, Indices after) {
  const uint32_t branch = BranchFor(plan, after);
  for (const uint32_t before : after) plan.steps[before].has_successor = true;
  plan.nodes.push_back(std::move(node));
  plan.steps.push_back({std::move(after), branch});
  return plan.last_of_branch[branch] = plan.nodes.size() - 1;
}

// Its roots come after `entry`. Gives the nodes that none of the others follows.
Indices AppendGraph(GraphPlan& plan, cudaGraph_t graph, const Indices& entry, DeviceFacts& device) {
  std::vector<GraphNode> nodes = device.NodesOf(graph);
  struct Links {
    size_t blockers = 0;
    Indices blocked, after;
  };
  std::vector<Links> links(nodes.size());
  absl::flat_hash_map<cudaGraphNode_t, uint32_t> indices;
  for (uint32_t i = 0; i < nodes.size(); ++i) indices[nodes[i].handle] = i;
  std::priority_queue<uint32_t, Indices, std::greater<>> ready;
  for (uint32_t i = 0; i < nodes.size(); ++i) {
    for (cudaGraphNode_t before : nodes[i].dependencies)
      links[indices[before]].blocked.push_back(i);
    links[i].blockers = nodes[i].dependencies.size();
    if (links[i].blockers != 0) continue;
    links[i].after = entry;
    ready.push(i);
  }
  Indices leaves = nodes.empty() ? entry : Indices();
  while (!ready.empty()) {
    const uint32_t next = ready.top();
    ready.pop();
    Indices after = std::move(links[next].after);
    if (const auto* child = nodes[next].operation.As<ChildGraph>()) {
      after = AppendGraph(plan, child->graph, {AppendNode(plan, {}, std::move(after))}, device);
      nodes[next] = {};
    }
    const uint32_t index = AppendNode(plan, std::move(nodes[next]), std::move(after));
    if (links[next].blocked.empty()) leaves.push_back(index);
    for (const uint32_t blocked : links[next].blocked) {
      links[blocked].after.push_back(index);
      if (--links[blocked].blockers == 0) ready.push(blocked);
    }
  }
  return leaves;
}

}  // namespace

GraphPlan GraphPlan::Of(cudaGraph_t graph, DeviceFacts& device) {
  GraphPlan plan;
  AppendGraph(plan, graph, {}, device);
  return plan;
}

}  // namespace cudacheck::order
