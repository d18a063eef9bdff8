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

// Refuses a path that is a source, a header, a program or a script. The user has then forgotten the
// flag's file name, as in `cudacheck --html app.cu`.
void RefuseToOverwriteWork(std::string_view flag, const std::string& path_template);
// The same for the formats and --save.
void RefuseToOverwriteWork(const CommandLine& arguments);

// For a file that the library writes, which makes no folders.
void MakeFolderOf(const std::string& path_template);

// Makes missing folders. `mode` is that of fopen.
void WriteFile(const std::string& path, std::string_view text, const char* mode = "w");

// `path_template` may hold %p and %q{VAR}. Does nothing if it is empty.
void WriteRecords(const std::string& path_template, const std::vector<report::Record>& records,
                  const char* mode = "w");

// Fills in the rest of the document, writes each format that was asked for, and gives the runs as
// one.
report::MergedRun WriteOutputs(const std::vector<OutputRequest>& outputs, report::Document document,
                               ColorChoice color);

// Writes the formats' files and --save as a run that is incomplete for this reason, so that no
// earlier result is left. A file that cannot be written is refused after the others are done.
void WriteAsIncomplete(const CommandLine& arguments, const std::string& reason);

// A run's record of its own, under a new process id.
report::Record RecordOf(report::RunRecord run);

}  // namespace cudacheck::cli
