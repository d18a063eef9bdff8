// A kernel's test of its threads' index, as in `if (blockIdx.x * blockDim.x + threadIdx.x < n)`.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

namespace cudacheck {

// An integer among the kernel's arguments.
struct ArgumentNumber {
  size_t parameter = 0;
  uint32_t offset = 0, size = 0;
};

// The limit is `constant` times the factors, plus `addend`.
struct IndexGuard {
  int axis = 0;
  uint32_t block_size = 0;  // if the index has this number in place of blockDim
  std::vector<ArgumentNumber> factors;
  int64_t constant = 1, addend = 0;
};

}  // namespace cudacheck
