// `cudacheck app.cu`: from sources to a program with line tables.
#pragma once

#include <chrono>
#include <string>
#include <vector>

#include "cli/installation.h"
#include "cli/process_tree.h"
#include "report/records.h"

namespace cudacheck::cli {

bool IsSource(const std::string& path);

struct Compilation {
  JobOutcome outcome;
  std::vector<std::string> command;  // runs the program; empty if there is none
};

// `words` are sources and nvcc flags, then "--" and the program's arguments. A failure is noted in
// `run`.
Compilation CompileSources(const std::vector<std::string>& words, std::chrono::seconds timeout,
                           const Scratch& scratch, report::RunRecord& run);

// Prints what a build wrote to its output file, and says whether it succeeded. Notes in `run` that
// the code did not build or, if the build was cut short, that the run is incomplete.
bool NoteBuild(const Job& job, const JobOutcome& outcome, report::RunRecord& run);

}  // namespace cudacheck::cli
