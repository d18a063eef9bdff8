// The run's options. One table (options.cpp) drives CUDACHECK_OPTIONS and the command's flags.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <variant>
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
  uint64_t exitcode = 1;
  bool strict = false;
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

// The two halves of ParseOptions. After a failure, `options` is not to be used.
// A value in quotes may hold colons; a doubled quote is a quote.
absl::StatusOr<std::vector<Setting>> SplitSettings(std::string_view text);
absl::Status Apply(const Setting& setting, Options& options);

// The inverse of SplitSettings.
std::string JoinSettings(const std::vector<Setting>& settings);

enum class OptionScope : uint8_t {
  kEverywhere,
  kCommand,   // the library alone cannot honour it
  kInternal,  // set by the command, not by people
};

// A row of the table.
struct Option {
  std::string_view key;
  std::variant<bool Options::*, uint64_t Options::*, std::string Options::*,
               DeviceChoice Options::*, ColorChoice Options::*>
      field;
  std::string_view values;  // "0|1", "N", "PATH", "PATTERNS", or an enum's names in its order
  std::string_view help;
  OptionScope scope = OptionScope::kEverywhere;
  uint64_t most = 0;  // of a number

  bool IsSwitch() const;
  bool IsPath() const;
  std::string DefaultValue() const;
  std::string HelpWithDefault() const;
};
std::span<const Option> AllOptions();
const Option* FindOption(std::string_view key);  // null if there is none

// Fails with kInvalidArgument on bad syntax, else with kNotFound on a variable that is not set.
absl::StatusOr<std::string> ExpandPath(std::string_view path);

// The template that expands to exactly `path`.
std::string LiteralPath(const std::string& path);

// Empty if it is not set.
std::string EnvironmentVariable(const char* name);

// The list that help=1 prints.
std::string OptionsHelp();

// Whether `programs` and `skip_programs` choose the executable at `path`.
bool ChecksProgram(const Options& options, std::string_view path);

}  // namespace cudacheck
