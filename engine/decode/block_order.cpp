#include <algorithm>
#include <numeric>

#include "engine/decode/passes.h"

namespace cudacheck::engine {
namespace {

// Sorts strongly connected components topologically, and then the inside of each in the same way
// with its header taken out.
class Sorter {
 public:
  explicit Sorter(Body& body)
      : blocks_(body.blocks), number_(blocks_.size()), low_(blocks_.size()) {}

  std::vector<uint32_t> Sort() {
    Place({0});
    return order_;
  }

 private:
  static constexpr uint32_t kUnseen = 0, kOutside = ~0u;

  void Place(const std::vector<uint32_t>& entries) {
    std::vector<std::vector<uint32_t>> components;
    for (const uint32_t entry : entries) {
      if (number_[entry] == kUnseen) Search(entry, components);
    }
    std::ranges::reverse(components);
    for (const std::vector<uint32_t>& component : components) {
      const uint32_t header = component.front();
      const std::vector<uint32_t>& next = blocks_[header].successors;
      order_.push_back(header);
      if (component.size() == 1 && std::ranges::count(next, header) == 0) continue;
      for (const uint32_t block : component) {
        blocks_[block].in_loop = true;
        if (block != header) number_[block] = kUnseen;
      }
      Place(next);
    }
  }

  // Tarjan's algorithm, without recursion: generated code has very long chains of blocks.
  void Search(uint32_t start, std::vector<std::vector<uint32_t>>& components) {
    std::vector<std::pair<uint32_t, size_t>> walk;
    std::vector<uint32_t> open;
    const auto enter = [&](uint32_t block) {
      number_[block] = low_[block] = ++count_;
      open.push_back(block);
      walk.emplace_back(block, 0);
    };
    for (enter(start); !walk.empty();) {
      const uint32_t block = walk.back().first;
      if (const size_t edge = walk.back().second++; edge < blocks_[block].successors.size()) {
        const uint32_t next = blocks_[block].successors[edge];
        if (number_[next] == kUnseen) {
          enter(next);
        } else {
          low_[block] = std::min(low_[block], number_[next]);
        }
        continue;
      }
      walk.pop_back();
      if (!walk.empty()) low_[walk.back().first] = std::min(low_[walk.back().first], low_[block]);
      if (low_[block] != number_[block]) continue;
      const auto first = std::find(open.rbegin(), open.rend(), block).base() - 1;
      for (const uint32_t member : components.emplace_back(first, open.end())) {
        number_[member] = kOutside;
      }
      open.erase(first, open.end());
    }
  }

  std::vector<BasicBlock>& blocks_;
  std::vector<uint32_t> number_, low_, order_;
  uint32_t count_ = 0;
};

bool HasLabel(const Instruction& instruction) {
  return instruction.flow == Flow::kBranch || instruction.flow == Flow::kJump;
}

// Debug code is full of labels that nothing else jumps to.
void MergeChains(Body& body) {
  std::vector<uint32_t> entries(body.blocks.size());
  entries[0] = 1;
  body.ForEachInstruction([&](const Instruction& instruction) {
    if (HasLabel(instruction)) ++entries[instruction.label];
  });
  for (BasicBlock& block : body.blocks) {
    std::vector<Instruction>& list = block.instructions;
    while (!list.empty() && list.back().flow == Flow::kJump && entries[list.back().label] == 1 &&
           (list.size() == 1 || list.end()[-2].flow != Flow::kBranch) &&
           &body.blocks[list.back().label] != &block) {
      const auto tail = std::move(body.blocks[list.back().label].instructions);
      list.pop_back();
      list.insert(list.end(), tail.begin(), tail.end());
    }
  }
}

}  // namespace

void OrderBlocks(Body& body) {
  MergeChains(body);
  for (BasicBlock& block : body.blocks) {
    for (const Instruction& instruction : block.instructions) {
      if (HasLabel(instruction)) block.successors.push_back(instruction.label);
    }
  }
  const std::vector<uint32_t> order = Sorter(body).Sort();
  std::vector<uint32_t> position(body.blocks.size());
  std::vector<BasicBlock> sorted;
  for (const uint32_t block : order) {
    position[block] = sorted.size();
    sorted.push_back(std::move(body.blocks[block]));
  }
  body.blocks = std::move(sorted);
  for (uint32_t index = 0; index < body.blocks.size(); ++index) {
    for (uint32_t& next : body.blocks[index].successors) {
      next = position[next];
      body.blocks[next].predecessors.push_back(index);
    }
  }
  body.ForEachInstruction([&](Instruction& instruction) {
    if (HasLabel(instruction)) instruction.label = position[instruction.label];
  });
}

}  // namespace cudacheck::engine
