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

// In -G code the compiler's own functions, such as __iAtomicAdd, are real calls without lines. A
// report starts at their caller.
inline bool IsBuiltIn(const Function& function, const SourceFrame& frame) {
  return frame.line == 0 && !function.is_kernel && frame.function.starts_with("__");
}

}  // namespace cudacheck::ptx
