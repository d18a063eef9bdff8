// The report of one checked process: text for people and JSON Lines for tools.
#pragma once

#include <csignal>
#include <cstdint>
#include <functional>
#include <memory>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "analyzer/finding.h"
#include "base/stack_depot.h"
#include "options/options.h"

namespace cudacheck {

// Raised at each error under break_on_error, with the return address in the user's code as its
// value. Without a debugger it is ignored.
inline constexpr int kBreakSignal = SIGURG;

struct RunTotals {
  uint64_t calls = 0;
  uint64_t launches = 0;
  uint64_t unchecked_launches = 0;
  std::vector<Check> checks_not_run;
};

// Writes nothing before Start, ReportGap or Report. It is used before the library's static
// constructors and after its destructors, so it relies on neither.
class Reporter : public FindingSink {
 public:
  // Fails on an unreadable or malformed suppression or baseline file. `halt` runs after the first
  // error under halt_on_error, with no lock held.
  static absl::StatusOr<std::unique_ptr<Reporter>> Create(const Options& options,
                                                          const StackDepot& stacks,
                                                          std::function<void()> halt);

  // At the first CUDA call of a process, a forked child included. Under device=auto, `description`
  // is printed as a line of its own.
  virtual void Start(std::string_view device, std::string_view description) = 0;

  // Notes where the loaded modules lie, so that their frames can be named after a dlclose.
  virtual void RememberModules() = 0;

  // Writes the summary, once, and gives the status that the process is to exit with. Writes
  // nothing in a process that has neither started nor reported.
  virtual int Finish(const RunTotals& totals, int program_status) = 0;

  // The process is dying of a signal: writes a summary that says so. Never waits for long.
  virtual void Abandon(const RunTotals& totals, int signal) = 0;
};

}  // namespace cudacheck
