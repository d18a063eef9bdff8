#include "report/reporter.h"

#include <pthread.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <csignal>
#include <mutex>
#include <thread>

#include "options/path_template.h"
#include "report/process_report.h"

namespace cudacheck {
namespace {

using report::ProcessReport;
using report::ReportSettings;

// Keeps errno, and keeps a write of ours from being where the program's thread is cancelled.
class Unnoticed {
 public:
  Unnoticed() { pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state_); }
  ~Unnoticed() {
    pthread_setcancelstate(cancel_state_, nullptr);
    errno = errno_;
  }

 private:
  int errno_ = errno;
  int cancel_state_ = 0;
};

// Adds threads, forks and halting to ProcessReport. Under its lock, only the stack depot's and the
// loader's list of modules are taken.
class SharedReporter final : public Reporter {
 public:
  SharedReporter(ReportSettings settings, std::function<void()> halt)
      : settings_(std::move(settings)), halt_(std::move(halt)), process_(NewProcess()) {}
  ~SharedReporter() override { delete process_.load(); }

  void Start(std::string_view device, std::string_view description) override {
    Locked([&](ProcessReport& report) { report.Start(device, description); });
  }
  void RememberModules() override {
    Locked([](ProcessReport& report) { report.RememberModules(); });
  }
  void Report(const Finding& finding) override {
    const std::optional<Address> error =
        Locked([&](ProcessReport& report) { return report.Report(finding); });
    if (!error) return;
    StopInDebugger(*error);
    if (settings_.options.halt_on_error && halt_) halt_();
  }
  void ReportGap(const Gap& gap) override {
    Locked([&](ProcessReport& report) { report.ReportGap(gap); });
  }
  void Record(const TimelineEvent& event) override {
    if (settings_.options.timeline) Locked([&](ProcessReport& report) { report.Record(event); });
  }
  void Note(std::string_view text) override {
    Locked([&](ProcessReport& report) { report.Note(text); });
  }

  int Finish(const RunTotals& totals, int program_status) override {
    // A child that reported nothing. After vfork, it must not even touch our memory.
    if (process_.load()->id != getpid()) return program_status;
    return Locked([&](ProcessReport& report) { return report.Finish(totals, program_status); });
  }

  void Abandon(const RunTotals& totals, int signal) override {
    Process& process = *process_.load();
    if (process.id != getpid()) return;
    const Unnoticed unnoticed;
    StopInDebugger(0);
    // The dying thread itself may hold the lock.
    for (int attempt = 0; attempt < 100; ++attempt) {
      if (const std::unique_lock lock(process.mutex, std::try_to_lock); lock) {
        return process.report.Abandon(totals, signal);
      }
      std::this_thread::sleep_for(std::chrono::milliseconds(10));
    }
  }

 private:
  struct Process {
    pid_t id;
    ProcessReport report;
    std::mutex mutex;
  };

  void StopInDebugger(Address return_address) const {
    if (!settings_.options.break_on_error) return;
    pthread_sigqueue(pthread_self(), kBreakSignal,
                     {.sival_ptr = reinterpret_cast<void*>(return_address)});
  }

  Process* NewProcess() { return new Process{getpid(), {settings_, standard_error_}}; }

  // A forked child leaves its parent's state behind, as another thread may have held the lock.
  Process& ThisProcess() {
    Process* process = process_.load();
    if (process->id == getpid()) return *process;
    std::unique_ptr<Process> fresh(NewProcess());
    return process_.compare_exchange_strong(process, fresh.get()) ? *fresh.release() : *process;
  }

  template <typename Action>
  std::invoke_result_t<Action, ProcessReport&> Locked(Action action) {
    const Unnoticed unnoticed;
    Process& process = ThisProcess();
    const std::lock_guard lock(process.mutex);
    return action(process.report);
  }

  const ReportSettings settings_;
  const std::function<void()> halt_;
  report::Output standard_error_ = report::Output::StandardError();
  std::atomic<Process*> process_;
};

// Leaves `into` alone if the option names no file.
template <typename T>
absl::Status Load(const std::string& path_template, absl::StatusOr<T> read(const std::string&),
                  T& into) {
  if (path_template.empty()) return absl::OkStatus();
  const absl::StatusOr<std::string> path = ExpandPath(path_template);
  if (!path.ok()) return path.status();
  absl::StatusOr<T> value = read(*path);
  if (!value.ok()) return value.status();
  into = *std::move(value);
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<std::unique_ptr<Reporter>> Reporter::Create(const Options& options,
                                                           const StackDepot& stacks,
                                                           std::function<void()> halt) {
  const Unnoticed unnoticed;
  const int text_descriptor = options.log_path.empty() ? STDERR_FILENO : -1;
  ReportSettings settings{.options = options,
                          .stacks = stacks,
                          .style = report::TextStyle::For(options.color, text_descriptor)};
  absl::Status status = Load(options.suppressions, report::ReadSuppressions, settings.suppressions);
  status.Update(Load(options.baseline, report::Baseline::Read, settings.baseline));
  if (!status.ok()) return status;
  return std::make_unique<SharedReporter>(std::move(settings), std::move(halt));
}

}  // namespace cudacheck
