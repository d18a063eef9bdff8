// Puts the basic blocks in the order in which a warp's diverged lanes meet again.
#include "engine/decode/passes.h"
#include "ptx/control_flow.h"

namespace cudacheck::engine {
namespace {

bool HasLabel(const VirtualOp& instruction) {
  return instruction.flow == Flow::kBranch || instruction.flow == Flow::kJump;
}

// Joins each block to its only predecessor. Debug code is full of labels that nothing jumps to.
void MergeChains(Body& body) {
  std::vector<uint32_t> entries(body.blocks.size());
  entries[0] = 1;
  body.ForEachOp([&](const VirtualOp& instruction) {
    if (HasLabel(instruction)) ++entries[instruction.label];
  });
  for (BasicBlock& block : body.blocks) {
    std::vector<VirtualOp>& list = block.ops;
    while (!list.empty() && list.back().flow == Flow::kJump && entries[list.back().label] == 1 &&
           (list.size() == 1 || list.end()[-2].flow != Flow::kBranch) &&
           &body.blocks[list.back().label] != &block) {
      const auto tail = std::move(body.blocks[list.back().label].ops);
      list.pop_back();
      list.insert(list.end(), tail.begin(), tail.end());
    }
  }
}

}  // namespace

void OrderBlocks(Body& body) {
  MergeChains(body);
  ptx::ControlFlowGraph graph(body.blocks.size());
  for (size_t block = 0; block < graph.size(); ++block) {
    for (const VirtualOp& instruction : body.blocks[block].ops) {
      if (HasLabel(instruction)) graph[block].successors.push_back(instruction.label);
    }
  }
  std::vector<uint32_t> position(graph.size());
  std::vector<BasicBlock> sorted;
  for (const uint32_t block : ptx::FindLoops(graph)) {
    position[block] = sorted.size();
    sorted.push_back({.ops = std::move(body.blocks[block].ops), .in_loop = graph[block].in_loop});
  }
  body.blocks = std::move(sorted);
  for (uint32_t block = 0; block < body.blocks.size(); ++block) {
    for (VirtualOp& instruction : body.blocks[block].ops) {
      if (!HasLabel(instruction)) continue;
      instruction.label = position[instruction.label];
      body.blocks[instruction.label].predecessors.push_back(block);
    }
  }
}

}  // namespace cudacheck::engine
