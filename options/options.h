// The run's options. One table (options.cpp) drives CUDACHECK_OPTIONS and the command's flags.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"

namespace cudacheck {

// The exit status of a run that could not be checked in full.
inline constexpr int kIncompleteStatus = 125;

enum class DeviceChoice : uint8_t { kAuto, kGpu, kCpu };
enum class ColorChoice : uint8_t { kAuto, kAlways, kNever };

struct Options {
  DeviceChoice device = DeviceChoice::kAuto;
  std::string json;
  std::string log_path;
  int exitcode = 1;
  bool halt_on_error = false;
  bool detect_leaks = true;
  std::string suppressions;
  ColorChoice color = ColorChoice::kAuto;
  bool help = false;

  bool advice = false;
  bool timeline = false;
  uint64_t quarantine_mb = 256;

  bool detect_races = true;
  bool detect_uninitialized = true;
  uint64_t instruction_budget = 0;  // per thread of a kernel; 0 is no limit
  uint64_t cpu_threads = 0;         // 0 is every core that the process may use

  bool instrument = true;
  std::string kernels;       // comma-separated patterns; empty is all
  std::string skip_kernels;  // comma-separated patterns
};

// Parses the value of CUDACHECK_OPTIONS. An error names the nearest valid key or value.
absl::StatusOr<Options> ParseOptions(std::string_view text);

// The list that help=1 prints.
std::string OptionsHelp();

}  // namespace cudacheck
