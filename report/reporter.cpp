#include "report/reporter.h"

#include <pthread.h>
#include <unistd.h>

#include <cerrno>
#include <thread>

#include "base/mutex.h"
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
  absl::StatusOr<report::Excuses> excuses = report::Excuses::Read(options);
  if (!excuses.ok()) return excuses.status();
  const auto style =
      report::TextStyle::For(options.color, options.log_path.empty() ? STDERR_FILENO : -1);
  const bool withholds_findings = !options.command_stderr.empty() && options.log_path.empty() &&
                                  options.command_stderr != report::IdentityOfFile(STDERR_FILENO);
  std::unique_ptr<ReportSettings> settings(
      new ReportSettings{options, stacks, *std::move(excuses), style, withholds_findings});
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

auto Reporter::Locked(auto method, const auto&... arguments) {
  const Unnoticed unnoticed;
  Process& process = ThisProcess();
  const MutexLock lock(process.mutex);
  return (process.report.*method)(arguments...);
}

void Reporter::Start(std::string_view device, std::string_view description) {
  Locked(&ProcessReport::Start, device, description);
}

void Reporter::RememberModules() { Locked(&ProcessReport::RememberModules); }

Fate Reporter::Report(const Finding& finding) {
  const auto [fate, new_error_at] = Locked(&ProcessReport::Report, finding);
  if (new_error_at) StopInDebugger(*new_error_at);
  if (new_error_at && settings_->options.halt_on_error && halt_) halt_();
  return fate;
}

void Reporter::Drop(const Finding& finding) {
  const Options& options = settings_->options;
  if (!options.json.empty() || !options.verdict_json.empty()) Locked(&ProcessReport::Drop, finding);
}

void Reporter::EnterTest(const std::string& name) { Locked(&ProcessReport::EnterTest, name); }

void Reporter::ReportGap(const Gap& gap, bool is_only_test) {
  Locked(&ProcessReport::ReportGap, gap, is_only_test);
}

void Reporter::ReportLapse(const Lapse& lapse) { Locked(&ProcessReport::ReportLapse, lapse); }

void Reporter::Record(const TimelineEvent& event) {
  if (settings_->options.timeline) Locked(&ProcessReport::Record, event);
}

void Reporter::Note(std::string_view text) { Locked(&ProcessReport::Note, text); }

void Reporter::NoteSlowWork(const SlowWork& work) { Locked(&ProcessReport::NoteSlowWork, work); }

int Reporter::Finish(const RunTotals& totals, int program_status) {
  // A child that reported nothing. After vfork it shares our memory, and must not change it.
  if (process_.load()->id != getpid()) return program_status;
  return Locked(&ProcessReport::Finish, totals, program_status);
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
