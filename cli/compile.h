// `cudacheck app.cu`: from sources to a program with line tables.
#pragma once

#include <string>
#include <vector>

#include "cli/installation.h"
#include "report/records.h"

namespace cudacheck::cli {

bool IsSource(const std::string& path);

// `words` are sources and nvcc flags, then "--" and the program's arguments. Gives the command
// that runs the program. A failure is noted in `run`.
std::vector<std::string> CompileSources(const std::vector<std::string>& words,
                                        const Scratch& scratch, report::RunRecord& run);

// Prints what a build wrote to the file, and notes the outcome in `run`.
void NoteBuild(bool succeeded, const std::string& log_file, report::RunRecord& run);

}  // namespace cudacheck::cli
