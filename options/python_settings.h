// How the command tells cli/python/sitecustomize.py, and the checker, what to do in Python.
#pragma once

namespace cudacheck {

// Holds the command's path, if compiles at run time are to get line information.
inline constexpr char kLineInfoVariable[] = "CUDACHECK_PYTHON_LINE_INFO";
// Set if the frameworks' pools are to be off.
inline constexpr char kNoPoolsVariable[] = "CUDACHECK_PYTHON_NO_POOLS";
// The names of the tests that pytest is to skip, each on a line.
inline constexpr char kSkippedTestsVariable[] = "CUDACHECK_PYTHON_SKIPPED_TESTS";

}  // namespace cudacheck
