// What a kernel can do through the pointers among its arguments.
#pragma once

#include <cstdint>
#include <vector>

#include "ptx/linker.h"

namespace cudacheck::ptx {

enum class WordUse : uint8_t { kUnknown, kUnused, kOnlyRead };

struct ArgumentUses {
  // For each parameter, one entry for each whole 8-byte word.
  std::vector<std::vector<WordUse>> words;
  // It writes only through its arguments and to variables, never through a pointer that it loads.
  bool writes_only_through_arguments = false;
};

// Follows calls. Where it cannot be certain, the answer is kUnknown.
ArgumentUses UsesOfArguments(const Symbol& kernel);

}  // namespace cudacheck::ptx
