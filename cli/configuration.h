// The options of a run, from the config file, CUDACHECK_OPTIONS and the flags, in rising rank.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include "cli/arguments.h"
#include "report/formats/merged_run.h"

namespace cudacheck::cli {

struct Configuration {
  std::vector<Setting> settings;  // with absolute paths, as children may change folder
  Options options;
  std::string file;  // empty if there is none
};

Configuration Configure(const Arguments& arguments);

// Says which config file is used, unless the user named it.
void AnnounceConfig(const Arguments& arguments, const Configuration& configuration);

// One `key = value` a line, and # comments. An error names the line.
absl::StatusOr<std::vector<Setting>> ParseConfig(std::string_view text);

// Reads the baseline and the suppressions.
report::MergeRules RulesOf(const Options& options);

// The nearest entry called `name` in the working directory or above it; else empty.
std::filesystem::path FindUpwards(const std::string& name);

}  // namespace cudacheck::cli
