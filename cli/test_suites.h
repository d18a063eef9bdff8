// What the command does for ctest, GoogleTest and pytest.
#pragma once

#include <string>
#include <vector>

#include "cli/installation.h"
#include "cli/process_tree.h"
#include "report/records.h"

namespace cudacheck::cli {

// If the job is a run of ctest, has each test's processes know the test's name.
void NameTestsOfCtest(Job& job, const Scratch& scratch);

// Makes the job leave out the tests of GoogleTest or pytest that stopped for lack of a GPU when it
// ran as this process, and gives their gaps as skips. `outer_test` is the option `test`.
std::vector<report::GapRecord> LeaveOutStoppedTests(const std::vector<report::Record>& records,
                                                    int process, const std::string& outer_test,
                                                    Job& job);

}  // namespace cudacheck::cli
