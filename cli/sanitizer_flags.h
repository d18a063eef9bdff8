// The flags that CI scripts pass to compute-sanitizer.
#pragma once

#include <span>
#include <string>
#include <string_view>

#include "cli/arguments.h"

namespace cudacheck::cli {

struct SanitizerFlag {
  std::string_view name;
  std::string_view values;    // comma-separated; * is any
  std::string_view honoured;  // those of them that have their effect
  std::string_view why_no_effect;
};

std::span<const SanitizerFlag> SanitizerFlags();

// Prints a note if the flag has no effect.
void ApplySanitizerFlag(const SanitizerFlag& flag, const std::string& value,
                        CommandLine& arguments);

}  // namespace cudacheck::cli
