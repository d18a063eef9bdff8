// Each gives the command's exit status, or throws a Refusal.
#pragma once

#include <string>
#include <vector>

#include "cli/arguments.h"

namespace cudacheck::cli {

int Run(const Arguments& arguments);
int Build(const Arguments& arguments);
int Report(const Arguments& arguments);
int Explain(const Arguments& arguments);
int Doctor(const Arguments& arguments);

// What a compiler becomes under `cudacheck build`: the path of its executable, then its argv.
[[noreturn]] void WrapCompiler(const std::string& compiler, std::vector<std::string> command);

}  // namespace cudacheck::cli
