// C++ function names, for reading and for matching.
#pragma once

#include <string>
#include <string_view>

namespace cudacheck {

// Also drops what the optimiser appends to a copy of a function, such as ".cold".
std::string Demangle(std::string_view symbol);

// "void ns::scan<int>(int*) const" gives "ns::scan".
std::string BareName(std::string_view function);

// The bare name of a mangled kernel.
inline std::string KernelName(std::string_view symbol) {
  return symbol.empty() ? "kernel" : BareName(Demangle(symbol));
}

// Whether a mangled name is one of Thrust, CUB or cooperative groups.
bool IsOwnedByLibrary(std::string_view name);

// Leaves out the template arguments and parameters of a name too long to read.
std::string Abbreviate(const std::string& function);

}  // namespace cudacheck
