// An executable graph's nodes in an order in which they can run, and its branches.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "analyzer/order/vector_clock.h"
#include "operations/device_facts.h"

namespace cudacheck::order {

struct GraphPlan {
  struct Step {
    std::vector<uint32_t> after;  // the nodes that it depends on, by their index
    uint32_t branch = 0;          // in which each node depends on the one before
    bool has_successor = false;
  };

  // A child graph's nodes stand in its place, between two empty ones. Of the nodes that are ready,
  // the oldest goes first.
  static GraphPlan Of(cudaGraph_t graph, DeviceFacts& device);

  size_t branches() const { return last_of_branch.size(); }

  std::vector<GraphNode> nodes;
  std::vector<Step> steps;  // one for each node
  std::vector<uint32_t> last_of_branch;
  // Past a limit, nodes share a branch though they do not depend on each other.
  bool has_merged_branches = false;
};

}  // namespace cudacheck::order
