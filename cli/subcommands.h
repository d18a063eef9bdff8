// Each gives the command's exit status, or throws a Refusal.
#pragma once

#include <string>
#include <vector>

#include "cli/arguments.h"

namespace cudacheck::cli {

int Run(const CommandLine& arguments);
int Build(const CommandLine& arguments);
int Report(const CommandLine& arguments);
int Explain(const CommandLine& arguments);
int Doctor(const CommandLine& arguments);

// What a compiler becomes under `cudacheck build`: the path of its executable, then its argv.
[[noreturn]] void WrapCompiler(const std::string& compiler, std::vector<std::string> command);

}  // namespace cudacheck::cli
