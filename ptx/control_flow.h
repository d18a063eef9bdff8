// A function's control-flow graph and its loops.
#pragma once

#include <cstdint>
#include <vector>

#include "absl/container/inlined_vector.h"
#include "ptx/module.h"

namespace cudacheck::ptx {

// Control enters at node 0. A node is a statement to the instrumenter, and a basic block to the
// engine, which first turns guards into branches.
struct FlowNode {
  absl::InlinedVector<uint32_t, 2> successors;
  bool is_branch_target = false;
  bool in_loop = false;  // it lies on a cycle; set by FindLoops
};
using ControlFlowGraph = std::vector<FlowNode>;

// Marks the loops, and returns the reachable nodes in a weak topological order: each loop is
// contiguous and starts with its header, and otherwise a node follows its predecessors.
std::vector<uint32_t> FindLoops(ControlFlowGraph& graph);

// One node for each statement and one for the end, with the loops marked. The function is linked.
ControlFlowGraph ControlFlowOf(const Function& function);

}  // namespace cudacheck::ptx
