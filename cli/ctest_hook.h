// How `cudacheck ctest` gets between ctest and its tests.
#pragma once

namespace cudacheck::cli {

// These hold the command's path, and that of ctest's list of its tests, while ctest runs.
inline constexpr char kTestStarterVariable[] = "CUDACHECK_TEST_STARTER";
inline constexpr char kTestListVariable[] = "CUDACHECK_TEST_LIST";
// The command's first argument when it stands in for a test.
inline constexpr char kStartTestWord[] = "--start-test";

}  // namespace cudacheck::cli
