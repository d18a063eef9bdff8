// PTX text to a Module.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

#include "absl/status/statusor.h"
#include "ptx/module.h"

namespace cudacheck::ptx {

// Past these, Parse refuses. Brackets and braces also nest at most kMaxNesting deep (scanner.h).
inline constexpr size_t kMaxTextBytes = size_t{256} << 20;
inline constexpr uint64_t kMaxVariableBytes = uint64_t{1} << 40;
inline constexpr uint32_t kMaxRegistersInRun = 1U << 24;

// Knows the syntax, not the instructions. An error names the line. Constant expressions are
// folded, and a declaration of several names becomes several Variables.
absl::StatusOr<Module> Parse(std::string_view text);

}  // namespace cudacheck::ptx
