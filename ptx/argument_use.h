// What a kernel can do through the pointers among its arguments.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "ptx/module.h"

namespace cudacheck::ptx {

enum class WordUse : uint8_t { kUnknown, kUnused, kOnlyRead };

struct ArgumentUses {
  // For each parameter, one entry for each whole 8-byte word.
  std::vector<std::vector<WordUse>> words;
  bool writes_only_through_arguments = false;  // and to variables; through no loaded pointer
};

// Follows calls into `modules`. Errs towards kUnknown.
ArgumentUses UsesOfArguments(const Function& kernel, std::span<const Module> modules);

}  // namespace cudacheck::ptx
