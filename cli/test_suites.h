// What the command does for ctest and GoogleTest.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "cli/installation.h"
#include "cli/process_tree.h"
#include "report/records.h"

namespace cudacheck::cli {

// If the job is a run of ctest, has each test's processes know the test's name.
void NameTestsOfCtest(Job& job, const Scratch& scratch);

// If the process is a program of GoogleTest that stopped at a test which needs a GPU, makes the
// command leave that test out, and gives the gap as a skip. `outer_test` is the option `test`.
std::optional<report::GapRecord> LeaveOutStoppedTest(const std::vector<report::Record>& records,
                                                     int process, const std::string& outer_test,
                                                     std::vector<std::string>& command);

}  // namespace cudacheck::cli
