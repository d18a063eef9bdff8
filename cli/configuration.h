// The options of a run, from the config file, CUDACHECK_OPTIONS and the flags, in rising rank.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "cli/arguments.h"

namespace cudacheck::cli {

struct RunConfiguration {
  std::vector<Setting> settings;  // with absolute paths, as children may change folder
  Options options;
  std::string file;  // empty if there is none
};

RunConfiguration Configure(const CommandLine& arguments);

// Says which config file is used, unless the user named it.
void AnnounceConfig(const CommandLine& arguments, const RunConfiguration& configuration);

// The nearest entry called `name` in the working directory or above it; else empty.
std::filesystem::path FindUpwards(const std::string& name);

}  // namespace cudacheck::cli
