// What the command does for Python programs.
#pragma once

#include <string>
#include <vector>

#include "cli/installation.h"
#include "cli/process_tree.h"
#include "options/options.h"

namespace cudacheck::cli {

// Puts python3 before a script that cannot be run by itself.
std::vector<std::string> WithInterpreter(std::vector<std::string> command);

// Makes every Python of the run start with python/sitecustomize.py.
Environment PythonEnvironment(const Options& options, const Scratch& scratch);

}  // namespace cudacheck::cli
