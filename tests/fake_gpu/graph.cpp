#include "tests/fake_gpu/graph.h"

#include <algorithm>
#include <set>

namespace cudacheck::fake_gpu {
namespace {

cudaGraphNode_t HandleOf(const Node* node) {
  return reinterpret_cast<cudaGraphNode_t>(const_cast<Node*>(node));
}

// Without an array this gives only the count. An array that is too long is filled up with nulls.
void List(const std::vector<const Node*>& all, cudaGraphNode_t* array, size_t* count) {
  Require(count != nullptr);
  for (size_t i = 0; array != nullptr && i < *count; ++i)
    array[i] = i < all.size() ? HandleOf(all[i]) : nullptr;
  *count = array != nullptr ? std::min(*count, all.size()) : all.size();
}

}  // namespace

Node& Graph::Add(Action action, std::vector<const Node*> after) {
  for (const Node* each : after) Require(Has(each) && std::ranges::count(after, each) == 1);
  return nodes.emplace_back(Node{std::move(action), std::move(after)});
}

void Graph::Connect(const Node& from, Node& to) {
  Require(Has(&from) && Has(&to) && &from != &to && std::ranges::count(to.after, &from) == 0);
  to.after.push_back(&from);
}

bool Graph::Has(const Node* node) const {
  // A dependency is most often a recent node.
  return std::any_of(nodes.rbegin(), nodes.rend(), [&](const Node& each) { return &each == node; });
}

std::vector<const Node*> Graph::InOrder() const {
  std::vector<const Node*> order;
  std::set<const Node*> placed;
  const auto is_placed = [&](const Node* node) { return placed.contains(node); };
  while (order.size() < nodes.size()) {
    const size_t before = order.size();
    for (const Node& node : nodes) {
      if (std::ranges::all_of(node.after, is_placed) && placed.insert(&node).second)
        order.push_back(&node);
    }
    Require(order.size() > before);
  }
  return order;
}

std::shared_ptr<Graph> Graph::Clone() const {
  auto clone = std::make_shared<Graph>();
  std::map<const Node*, const Node*> clones;
  for (const Node& node : nodes) {
    Node& copy = clone->nodes.emplace_back(Node{node.action, node.after, &node});
    if (auto* child = std::get_if<ChildGraph>(&copy.action)) child->graph = child->graph->Clone();
    clones[&node] = &copy;
  }
  for (Node& copy : clone->nodes) {
    for (const Node*& dependency : copy.after) dependency = clones.at(dependency);
  }
  return clone;
}

Node* Graph::CloneOf(const Node& original) {
  for (Node& node : nodes) {
    if (node.original == &original) return &node;
    const auto* child = std::get_if<ChildGraph>(&node.action);
    if (Node* inner = child != nullptr ? child->graph->CloneOf(original) : nullptr) return inner;
  }
  return nullptr;
}

void ListNodes(const Graph& graph, cudaGraphNode_t* nodes, size_t* count) {
  std::vector<const Node*> all;
  for (const Node& node : graph.nodes) all.push_back(&node);
  List(all, nodes, count);
}

void ListEdges(const Graph& graph, cudaGraphNode_t* from, cudaGraphNode_t* to, size_t* count) {
  Require(count != nullptr && (from == nullptr) == (to == nullptr));
  std::vector<const Node*> sources, targets;
  for (const Node& node : graph.nodes) {
    sources.insert(sources.end(), node.after.begin(), node.after.end());
    targets.resize(sources.size(), &node);
  }
  size_t room = *count;
  List(sources, from, &room);
  List(targets, to, count);
}

void** ArgumentsOf(Node& node) {
  auto* launch = std::get_if<KernelLaunch>(&node.action);
  Require(launch != nullptr);
  node.arguments.clear();
  for (const KernelParameter& parameter : launch->function->parameters)
    node.arguments.push_back(&launch->parameters[parameter.offset]);
  return node.arguments.data();
}

}  // namespace cudacheck::fake_gpu
