// Compares a run of a case with what the case expects. Whatever it does not expect is a failure.
#pragma once

#include <string>
#include <vector>

#include "tests/e2e/case_file.h"
#include "tests/e2e/process.h"

namespace cudacheck::e2e {

struct CaseRun {
  std::string device;  // cpu or gpu
  Outcome outcome;
  std::string json_lines;
  std::string command;  // with which to repeat it
};

// Empty if the run passes. Throws on a record that is not JSON.
std::vector<std::string> Complaints(const Expectations& expected, const CaseRun& run);

}  // namespace cudacheck::e2e
