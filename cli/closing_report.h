// What the command prints when a run has ended.
#pragma once

#include "options/options.h"
#include "report/formats/merged_run.h"

namespace cudacheck::cli {

// The findings and gaps that no process has shown on the command's stderr, and then the verdict.
void PrintClosingReport(const report::MergedRun& run, const Options& options);

}  // namespace cudacheck::cli
