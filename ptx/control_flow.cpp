#include "ptx/control_flow.h"

#include <algorithm>
#include <string>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "base/assertion.h"
#include "ptx/opcodes.h"

namespace cudacheck::ptx {
namespace {

// Bourdoncle's ordering: sorts the strongly connected components topologically, and then the inside
// of each in the same way, with its header taken out.
class LoopFinder {
 public:
  explicit LoopFinder(ControlFlowGraph& graph)
      : graph_(graph), number_(graph.size()), low_(graph.size()) {}

  std::vector<uint32_t> Run() {
    Order({0});
    return order_;
  }

 private:
  // A node that is kOutside belongs to a finished component, so edges to it close no cycle.
  static constexpr uint32_t kUnseen = 0, kOutside = ~0u;

  void Order(const absl::InlinedVector<uint32_t, 2>& entries) {
    std::vector<std::vector<uint32_t>> components;
    for (const uint32_t entry : entries) {
      if (number_[entry] == kUnseen) Search(entry, components);
    }
    std::ranges::reverse(components);
    for (const std::vector<uint32_t>& component : components) {
      const uint32_t header = component.front();
      const auto& next = graph_[header].successors;
      order_.push_back(header);
      if (component.size() == 1 && std::ranges::count(next, header) == 0) continue;
      for (const uint32_t node : component) {
        graph_[node].in_loop = true;
        if (node != header) number_[node] = kUnseen;
      }
      Order(next);
    }
  }

  // Tarjan's algorithm, without recursion: generated code has very long chains of nodes.
  void Search(uint32_t start, std::vector<std::vector<uint32_t>>& components) {
    std::vector<std::pair<uint32_t, size_t>> walk;
    std::vector<uint32_t> open;
    const auto enter = [&](uint32_t node) {
      number_[node] = low_[node] = ++count_;
      open.push_back(node);
      walk.emplace_back(node, 0);
    };
    for (enter(start); !walk.empty();) {
      const uint32_t node = walk.back().first;
      if (const size_t edge = walk.back().second++; edge < graph_[node].successors.size()) {
        const uint32_t next = graph_[node].successors[edge];
        if (number_[next] == kUnseen) {
          enter(next);
        } else {
          low_[node] = std::min(low_[node], number_[next]);
        }
        continue;
      }
      walk.pop_back();
      if (!walk.empty()) low_[walk.back().first] = std::min(low_[walk.back().first], low_[node]);
      if (low_[node] != number_[node]) continue;
      const auto first = std::find(open.rbegin(), open.rend(), node).base() - 1;
      for (const uint32_t member : components.emplace_back(first, open.end())) {
        number_[member] = kOutside;
      }
      open.erase(first, open.end());
    }
  }

  ControlFlowGraph& graph_;
  std::vector<uint32_t> number_, low_, order_;
  uint32_t count_ = 0;
};

}  // namespace

std::vector<uint32_t> FindLoops(ControlFlowGraph& graph) {
  CHECK(!graph.empty());
  return LoopFinder(graph).Run();
}

ControlFlowGraph ControlFlowOf(const Function& function) {
  const std::vector<Statement>& body = function.body;
  absl::flat_hash_map<std::string, uint32_t> labels;
  absl::flat_hash_map<std::string, std::vector<std::string>> lists;  // for indexed branches
  for (uint32_t i = 0; i < body.size(); ++i) {
    if (const auto* label = std::get_if<Label>(&body[i])) labels[label->name] = i;
    if (const auto* list = std::get_if<TargetList>(&body[i])) lists[list->label] = list->targets;
  }
  ControlFlowGraph graph(body.size() + 1);
  const auto add_branch = [&](uint32_t from, const std::string& label) {
    const auto to = labels.find(label);
    if (to == labels.end()) return;
    graph[from].successors.push_back(to->second);
    graph[to->second].is_branch_target = true;
  };
  for (uint32_t i = 0; i < body.size(); ++i) {
    const auto* instruction = std::get_if<Instruction>(&body[i]);
    const OpcodeClass opcode =
        instruction != nullptr ? ClassOf(instruction->opcode) : OpcodeClass::kOther;
    if (opcode == OpcodeClass::kBranch && !instruction->operands.empty()) {
      const std::string& target = instruction->operands.back().name;
      add_branch(i, target);
      for (const std::string& label : lists[target]) add_branch(i, label);
    }
    const bool leaves = opcode == OpcodeClass::kBranch || opcode == OpcodeClass::kEnd;
    if (!leaves || !instruction->guard.empty()) graph[i].successors.push_back(i + 1);
  }
  FindLoops(graph);
  return graph;
}

}  // namespace cudacheck::ptx
