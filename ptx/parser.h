// PTX text to a Module.
#pragma once

#include <string_view>

#include "absl/status/statusor.h"
#include "ptx/module.h"

namespace cudacheck::ptx {

// Knows the syntax, not the instructions. An error names the line.
absl::StatusOr<Module> Parse(std::string_view text);

}  // namespace cudacheck::ptx
