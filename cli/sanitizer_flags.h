// compute-sanitizer's flags, so that a script can have cudacheck in its place.
#pragma once

#include <span>
#include <string>
#include <string_view>

#include "cli/arguments.h"

namespace cudacheck::cli {

struct SanitizerFlag {
  std::string_view name;
  std::string_view values;    // comma-separated; * is any, and a switch has none
  std::string_view honoured;  // those of them that have their effect; a switch's are yes and no
  std::string_view why_no_effect;
  void (*apply)(const std::string& value, CommandLine&) = nullptr;  // for an honoured value
  std::string_view letter;

  bool IsSwitch() const { return values.empty(); }
};

// All but those that the command has itself: --help, --version, --quiet, --log-file, --save and
// --suppressions.
std::span<const SanitizerFlag> SanitizerFlags();

// Leaves a note if the flag has no effect.
void ApplySanitizerFlag(const SanitizerFlag& flag, std::string value, CommandLine& arguments);

// After the last flag: gives the command's own flags compute-sanitizer's ways, and prints the
// notes.
void SettleSanitizerFlags(CommandLine& arguments);

}  // namespace cudacheck::cli
