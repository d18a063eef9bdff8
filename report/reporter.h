// The report of one checked process: text for people and JSON Lines for tools.
#pragma once

#include <atomic>
#include <csignal>
#include <cstdint>
#include <functional>
#include <memory>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "analyzer/finding.h"
#include "base/stack_depot.h"
#include "operations/shortcut_totals.h"
#include "options/options.h"

namespace cudacheck {
namespace report {
struct ReportSettings;
}

// Raised at each error under break_on_error, with the return address in the user's code as its
// value. Without a debugger it is ignored.
inline constexpr int kBreakSignal = SIGURG;

struct RunTotals {
  uint64_t calls = 0;
  uint64_t launches = 0;
  uint64_t unchecked_launches = 0;
  uint64_t undecoded_calls = 0;  // that may touch memory, and that the checker has no decoder for
  std::vector<Check> checks_not_run;
  std::optional<RehearsalTotals> rehearsal;
  ShortcutTotals shortcuts;
};

// Adds threads, forks and halting to report::ProcessReport, which does the writing.
//
// It writes nothing before Start, ReportGap or Report, and it keeps errno. It is used before the
// library's static constructors and after its destructors, so it relies on neither. Under its lock
// it takes only the stack depot's lock and that of the loader's list of modules.
class Reporter final : public GapSink {
 public:
  // Fails on an unreadable or malformed suppression or baseline file. `halt` runs after the first
  // error under halt_on_error, with no lock held.
  static absl::StatusOr<std::unique_ptr<Reporter>> Create(const Options& options,
                                                          const StackDepot& stacks,
                                                          std::function<void()> halt);
  ~Reporter() override;

  // At the first CUDA call of a process, a forked child included. Under device=auto, `description`
  // is printed as a line of its own.
  void Start(std::string_view device, std::string_view description);

  // Notes where the loaded modules lie, so that their frames can be named after a dlclose.
  void RememberModules();

  // A test of GoogleTest or pytest has begun, or with an empty name, ended.
  void EnterTest(const std::string& name);

  // A repeat costs one look-up in a hash table, and needs no symbols.
  Fate Report(const Finding& finding);
  // Puts a consequence on record for baselines, once for each place. Without JSON Lines it does
  // nothing.
  void Drop(const Finding& finding);
  void ReportGap(const Gap& gap) override { ReportGap(gap, /*is_only_test=*/false); }
  // skip_unsupported applies only if ending the process would cut no other test off.
  void ReportGap(const Gap& gap, bool is_only_test);
  void ReportLapse(const Lapse& lapse) override;
  void Record(const TimelineEvent& event);
  void Note(std::string_view text) override;
  void NoteSlowWork(const SlowWork& work) override;

  // Writes the summary, once, and gives the status that the process is to exit with. Writes
  // nothing in a process that has neither started nor reported.
  int Finish(const RunTotals& totals, int program_status);

  // The process is dying of a signal: writes a summary that says so. Never waits for long.
  void Abandon(const RunTotals& totals, int signal);

 private:
  struct Process;

  Reporter(std::unique_ptr<report::ReportSettings> settings, std::function<void()> halt);
  Process& ThisProcess();
  // Calls a method of this process's report.
  auto Locked(auto method, const auto&... arguments);
  void StopInDebugger(Address return_address) const;

  const std::unique_ptr<report::ReportSettings> settings_;
  const std::function<void()> halt_;
  std::atomic<Process*> process_;
};

}  // namespace cudacheck
