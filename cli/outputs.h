// The files that the command writes.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "cli/arguments.h"
#include "report/formats/merged_run.h"

namespace cudacheck::cli {

// Whether the path names recorded runs, rather than a file to be written.
bool LooksLikeInput(const std::string& path);

// Makes missing folders. `mode` is that of fopen.
void WriteFile(const std::string& path, std::string_view text, const char* mode = "w");

// `path_template` may hold %p and %q{VAR}. Does nothing if it is empty.
void WriteRecords(const std::string& path_template, const std::vector<report::Record>& records,
                  const char* mode = "w");

// Writes each format that was asked for, and gives the runs as one.
report::MergedRun WriteOutputs(const std::vector<OutputRequest>& outputs,
                               const std::vector<report::PointsRule>& points,
                               std::vector<report::MergedRun> runs, ColorChoice color);

// A run's record of its own, under a new process id.
report::Record RecordOf(report::RunRecord run);

}  // namespace cudacheck::cli
