// The run's options. One table (options.cpp) drives CUDACHECK_OPTIONS and the command's flags.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "base/assertion.h"

namespace cudacheck {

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

  std::string baseline;
  bool print_suppressions = false;
  uint64_t max_reports = 20;  // of each severity, as text; 0 is no limit
  std::string programs;       // comma-separated patterns; empty is all
  std::string skip_programs;  // comma-separated patterns
  std::string verdict_json;   // the command's own copy of the JSON Lines
  bool break_on_error = false;
  uint64_t timeout = 0;  // seconds; 0 is no limit
  bool require_launch = false;

  bool advice = false;
  bool timeline = false;
  uint64_t quarantine_mb = 256;

  bool detect_races = true;
  bool detect_uninitialized = true;
  bool pedantic = false;
  uint64_t instruction_budget = 0;  // per warp of a kernel; 0 is no limit
  uint64_t cpu_threads = 0;         // 0 is every core that the process may use

  bool instrument = true;
  std::string kernels;       // comma-separated patterns; empty is all
  std::string skip_kernels;  // comma-separated patterns
};

struct Setting {
  std::string key;
  std::string value;
  bool operator==(const Setting&) const = default;
};

// Parses the value of CUDACHECK_OPTIONS. An error names the nearest valid key or value.
absl::StatusOr<Options> ParseOptions(std::string_view text);

// The two halves of ParseOptions. A value in quotes may hold colons; a doubled quote is a quote.
absl::StatusOr<std::vector<Setting>> SplitSettings(std::string_view text);
absl::Status Apply(const Setting& setting, Options& options);

bool IsForCommand(const Setting& setting);

// The inverse of SplitSettings.
std::string JoinSettings(const std::vector<Setting>& settings);

enum class OptionScope : uint8_t {
  kEverywhere,
  kCommand,   // the library alone cannot honour it
  kInternal,  // set by the command, not by people
};

struct OptionDescription {
  std::string key;
  std::string value_name;  // "0|1", "PATH", "auto|gpu|cpu", ...
  std::string default_value;
  std::string help;
  bool is_switch = false;
  bool is_path = false;
  OptionScope scope = OptionScope::kEverywhere;
};
std::vector<OptionDescription> DescribeOptions();

// The list that help=1 prints.
std::string OptionsHelp();

// The program's own status if it failed, else that of errors, else that of an incomplete run.
int ExitStatus(const Options& options, int program_status, bool has_errors, bool complete);

// Whether `programs` and `skip_programs` choose the executable at `path`.
bool ChecksProgram(const Options& options, std::string_view path);

}  // namespace cudacheck
