// Running a command, with all the processes that it starts.
#pragma once

#include <chrono>
#include <functional>
#include <set>
#include <string>
#include <vector>

#include "cli/installation.h"

namespace cudacheck::cli {

using Words = std::vector<std::string>;  // of a command

struct Job {
  std::vector<std::string> command;
  Environment environment;
  std::chrono::seconds timeout{};             // 0 is none
  std::string output_file;                    // takes stdout and stderr, if given
  std::function<std::set<int>()> cuda_users;  // the ids of the processes that have used CUDA
};

// A shell gives this plus the signal as the status of a process that a signal killed.
inline constexpr int kSignalStatusBase = 128;

struct JobOutcome {
  int process = 0;
  int status = 0;  // as a shell gives it
  int signal = 0;
  bool timed_out = false;
  int interrupted_by = 0;  // a signal such as SIGINT that the cudacheck command itself got
  std::string start_failure;
};

// Forwards signals. Waits for background processes too, except for daemons, which have a session
// of their own, and for idle ones that show no sign of using CUDA. A timeout ends all of them, and
// so does a signal that ends the command.
JobOutcome RunTree(const Job& job);

// What a short command prints; empty if it fails.
std::string OutputOf(const std::vector<std::string>& command, const Environment& environment = {});

// Replaces this process.
[[noreturn]] void Execute(const std::string& program, const std::vector<std::string>& command);

// For people: words with spaces are quoted.
std::string CommandText(const std::vector<std::string>& command);

}  // namespace cudacheck::cli
