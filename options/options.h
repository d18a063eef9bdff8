// The run's options. One table (table.h) drives CUDACHECK_OPTIONS and the command's flags.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "base/assertion.h"
#include "options/table.h"

namespace cudacheck {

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
