// The command line, taken apart.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "options/options.h"
#include "report/formats/formats.h"

namespace cudacheck::cli {

using Subcommand = int (*)(const struct CommandLine&);  // one of subcommands.h

struct OutputRequest {
  const report::Format* format = nullptr;
  std::string path;  // "-" is stdout
};

struct CommandLine {
  Subcommand subcommand = nullptr;
  std::vector<std::string> operands;
  std::vector<Setting> settings;
  std::string config;
  bool no_config = false;

  std::vector<OutputRequest> outputs;
  std::vector<report::PointsRule> points;
  std::string save;
  std::string class_list;

  std::string expect;
  bool gdb = false;
  bool cuda_is_optional = false;
  bool ignore_program_status = false;
  bool blocks_launches = false;
  std::vector<std::string> preloads;
  std::string records_to_read;     // in place of a run
  std::vector<std::string> notes;  // on flags that have no effect
};

// Empty if it has printed the help or the version.
std::optional<CommandLine> ParseArguments(std::vector<std::string> words);

}  // namespace cudacheck::cli
