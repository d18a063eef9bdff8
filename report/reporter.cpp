#include "report/reporter.h"

#include <pthread.h>
#include <unistd.h>

#include <cerrno>
#include <thread>

#include "base/mutex.h"
#include "options/path_template.h"
#include "report/process_report.h"

namespace cudacheck {
namespace {

using report::ProcessReport;
using report::ReportSettings;

constexpr int kAttemptsWhenDying = 100;
constexpr std::chrono::milliseconds kPauseBetweenAttempts(10);

// Hides the report's system calls from the program: errno is restored, and pthread_cancel cannot
// take effect in the middle of a write.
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

// Leaves `into` alone if the option names no file.
template <typename T>
absl::Status Load(const std::string& path_template, absl::StatusOr<T> read(const std::string&),
                  T& into) {
  if (path_template.empty()) return absl::OkStatus();
  const absl::StatusOr<std::string> path = ExpandPath(path_template);
  absl::StatusOr<T> value = path.ok() ? read(*path) : path.status();
  if (value.ok()) into = *std::move(value);
  return value.status();
}

}  // namespace

struct Reporter::Process {
  explicit Process(ReportSettings& settings) : report(settings) {}

  const pid_t id = getpid();
  Mutex mutex;
  ProcessReport report ABSL_GUARDED_BY(mutex);
};

absl::StatusOr<std::unique_ptr<Reporter>> Reporter::Create(const Options& options,
                                                           const StackDepot& stacks,
                                                           std::function<void()> halt) {
  const Unnoticed unnoticed;
  const int text_descriptor = options.log_path.empty() ? STDERR_FILENO : -1;
  std::unique_ptr<ReportSettings> settings(
      new ReportSettings{.options = options,
                         .stacks = stacks,
                         .style = report::TextStyle::For(options.color, text_descriptor)});
  absl::Status status =
      Load(options.suppressions, report::ReadSuppressions, settings->suppressions);
  status.Update(Load(options.baseline, report::Baseline::Read, settings->baseline));
  if (!status.ok()) return status;
  return std::unique_ptr<Reporter>(new Reporter(std::move(settings), std::move(halt)));
}

Reporter::Reporter(std::unique_ptr<ReportSettings> settings, std::function<void()> halt)
    : settings_(std::move(settings)), halt_(std::move(halt)), process_(new Process(*settings_)) {}

Reporter::~Reporter() { delete process_.load(); }

// A forked child abandons its parent's state, because another thread may have held the lock.
Reporter::Process& Reporter::ThisProcess() {
  Process* process = process_.load();
  if (process->id == getpid()) return *process;
  auto fresh = std::make_unique<Process>(*settings_);
  return process_.compare_exchange_strong(process, fresh.get()) ? *fresh.release() : *process;
}

template <typename Action>
auto Reporter::Locked(Action action) {
  const Unnoticed unnoticed;
  Process& process = ThisProcess();
  const MutexLock lock(process.mutex);
  return action(process.report);
}

void Reporter::Start(std::string_view device, std::string_view description) {
  Locked([&](ProcessReport& report) { report.Start(device, description); });
}

void Reporter::RememberModules() {
  Locked([](ProcessReport& report) { report.RememberModules(); });
}

Fate Reporter::Report(const Finding& finding) {
  const auto [fate, new_error_at] =
      Locked([&](ProcessReport& report) { return report.Report(finding); });
  if (new_error_at) StopInDebugger(*new_error_at);
  if (new_error_at && settings_->options.halt_on_error && halt_) halt_();
  return fate;
}

void Reporter::ReportGap(const Gap& gap) {
  Locked([&](ProcessReport& report) { report.ReportGap(gap); });
}

void Reporter::Record(const TimelineEvent& event) {
  if (settings_->options.timeline) Locked([&](ProcessReport& report) { report.Record(event); });
}

void Reporter::Note(std::string_view text) {
  Locked([&](ProcessReport& report) { report.Note(text); });
}

int Reporter::Finish(const RunTotals& totals, int program_status) {
  // A child that reported nothing. After vfork it shares our memory, and must not change it.
  if (process_.load()->id != getpid()) return program_status;
  return Locked([&](ProcessReport& report) { return report.Finish(totals, program_status); });
}

void Reporter::Abandon(const RunTotals& totals, int signal) {
  Process& process = *process_.load();
  if (process.id != getpid()) return;
  const Unnoticed unnoticed;
  StopInDebugger(0);
  // The dying thread itself may hold the lock, so waiting for it could hang.
  for (int attempt = 0; attempt < kAttemptsWhenDying; ++attempt) {
    if (process.mutex.try_lock()) {
      process.report.Abandon(totals, signal);
      return process.mutex.unlock();
    }
    std::this_thread::sleep_for(kPauseBetweenAttempts);
  }
}

void Reporter::StopInDebugger(Address return_address) const {
  if (!settings_->options.break_on_error) return;
  pthread_sigqueue(pthread_self(), kBreakSignal,
                   {.sival_ptr = reinterpret_cast<void*>(return_address)});
}

}  // namespace cudacheck
