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

// What a build's tool becomes under `cudacheck build`, and a test under `cudacheck ctest`. Each
// takes the path of the executable, then its argv.
[[noreturn]] void WrapTool(const std::string& tool, std::vector<std::string> command);
[[noreturn]] void StartTest(const std::string& program, const std::vector<std::string>& command);

}  // namespace cudacheck::cli
