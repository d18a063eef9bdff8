// From a function's statements to source lines, with inlined callers.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "ptx/module.h"

namespace cudacheck::ptx {

struct SourceFrame {
  std::string function;  // mangled
  std::string file;      // empty without line tables
  uint32_t line = 0;
};

// Innermost first; the last is `function` itself. Meant for reports, not for every instruction.
std::vector<SourceFrame> FramesAt(const Module& module, const Function& function, size_t statement);

}  // namespace cudacheck::ptx
