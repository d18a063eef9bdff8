// Finds the tests by which a kernel keeps its threads' indices below a limit.
#pragma once

#include <cstdint>
#include <vector>

#include "base/index_guard.h"

namespace cudacheck::ptx {

struct Symbol;

struct IndexGuards {
  // None for an axis on which the kernel may get further than its threads do: it reads the grid's
  // size, or compares anything else that depends on the block's index.
  std::vector<IndexGuard> guards;
  // The most elements that one thread may store at places that depend on its block, or else load.
  uint64_t most_elements = 0;
};

IndexGuards IndexGuardsOf(const Symbol& kernel);

}  // namespace cudacheck::ptx
