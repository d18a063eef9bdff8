// Runs a command to its end, or to a deadline.
#pragma once

#include <chrono>
#include <string>
#include <vector>

namespace cudacheck::e2e {

using Command = std::vector<std::string>;

struct Outcome {
  int status = 0;  // 128 + the signal, as a shell gives it
  bool timed_out = false;
  std::string out, err;
};

// At the deadline it kills the command with all that it started. Throws if it cannot start it.
Outcome RunCommand(Command command, std::chrono::seconds limit = std::chrono::minutes(10));

}  // namespace cudacheck::e2e
