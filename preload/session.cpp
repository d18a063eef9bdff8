#include "preload/session.h"

#include <pthread.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>

#include "absl/strings/numbers.h"
#include "absl/strings/str_format.h"
#include "analyzer/checks/status_checks.h"
#include "base/assertion.h"
#include "base/give_up.h"
#include "device/cpu/cpu_device.h"
#include "device/gpu/gpu_device.h"
#include "elf/loaded_modules.h"
#include "preload/hooked_call.h"
#include "preload/host_heap.h"
#include "preload/life_cycle.h"
#include "preload/running_test.h"
#include "preload/signal_masks.h"
#include "preload/signals.h"
#include "preload/stack_capture.h"

namespace cudacheck {
namespace {

constexpr int kOldestRuntime = 11000, kFirstUnknownRuntime = 14000;

template <typename Value>
Value ValueOrQuit(absl::StatusOr<Value> value) {
  if (value.ok()) return *std::move(value);
  absl::FPrintF(stderr, "cudacheck: %s\n", value.status().message());
  ExitNow(kIncompleteStatus);
}

AnalyzerSettings SettingsFrom(const Options& options) {
  return {options.detect_leaks, options.detect_uninitialized, options.advice,
          options.timeline,     options.detect_races,         options.pedantic};
}

// A child must not inherit the lock from another thread. The analysis cannot follow it across fork.
void LockModules() ABSL_NO_THREAD_SAFETY_ANALYSIS { Session::Prepared()->modules().mutex().lock(); }
void UnlockModules() ABSL_NO_THREAD_SAFETY_ANALYSIS {
  Session::Prepared()->modules().mutex().unlock();
}

void DrainDevice() {
  Session* session = Session::Running();
  if (session == nullptr) return;
  // The device's own calls of the driver are not the program's.
  static constexpr Binding kOwn{.trait = Trait::kStartUp};
  std::optional<HookedCall> call;
  if (HookedCall::Current() == nullptr) call.emplace(kOwn, 0);
  session->device().Drain();
}

}  // namespace

constinit std::atomic<Session*> Session::instance_ = nullptr;
constinit std::atomic<bool> Session::has_unseen_writer_ = false;

const Options& Session::TheOptions() {
  static const Options* const options = [] {
    const char* text = std::getenv("CUDACHECK_OPTIONS");
    auto* parsed = new Options(ValueOrQuit(ParseOptions(text == nullptr ? "" : text)));
    if (parsed->help) std::fputs(OptionsHelp().c_str(), stderr);
    return parsed;
  }();
  return *options;
}

Session::Session()
    : reporter_(ValueOrQuit(Reporter::Create(TheOptions(), stacks_, [this] { Stop(); }))),
      analyzer_(SettingsFrom(TheOptions()), surroundings_, watch_, *this),
      context_{TheOptions(), stacks_, modules_, analyzer_, *this, watch_},
      process_(getpid()) {}

Session* Session::Prepare() {
  static Session* const session = []() -> Session* {
    if (!ChecksProgram(TheOptions(), ExecutablePath())) return nullptr;
    instance_ = new Session;
    WatchHostHeap();
    WatchSignalMasks();
    SetWitness([](std::string_view cause, std::string_view way_out) {
      Prepared()->ReportGap({std::string(cause), std::string(way_out)});
      Prepared()->FinishEarly(0);
      std::fflush(stdout);
    });
    pthread_atfork(LockModules, UnlockModules, [] {
      UnlockModules();
      Prepared()->OnFork();
    });
    if (has_unseen_writer_) NoteUnseenWriter();
    return instance_;
  }();
  return session;
}

Session* Session::Running() {
  Session* session = Prepared();
  return session != nullptr && session->device_ != nullptr && !session->is_forked_child_ ? session
                                                                                         : nullptr;
}

void Session::NoteUnseenWriter() {
  has_unseen_writer_ = true;
  if (Session* session = Prepared()) session->analyzer_.OnUnseenWriter();
}

void Session::Start(const Library& library) {
  const int version = library.RuntimeVersion();
  if (version != 0 && (version < kOldestRuntime || version >= kFirstUnknownRuntime)) {
    Refuse(
        {.cause = absl::StrFormat("the program uses CUDA %d.%d, which this cudacheck does not know",
                                  version / 1000, version % 1000 / 10),
         .way_out = "build it with CUDA 11.8, 12 or 13."});
  }
  // What takes the loader's lock comes before ours. Another thread may be inside dlopen, with a
  // constructor that is waiting to make its own first call.
  const DeviceChoice choice = TheOptions().device;
  absl::StatusOr<std::unique_ptr<Device>> gpu;
  if (choice != DeviceChoice::kCpu) gpu = gpu::CreateDevice(context_);
  if (!gpu.ok() && choice == DeviceChoice::kGpu) {
    Refuse({.cause = absl::StrFormat("no GPU can be used: %s", gpu.status().message()),
            .way_out = "run with device=cpu, which needs none."});
  }
  if (const absl::Status status = Install(std::move(gpu).value_or(nullptr)); !status.ok()) {
    Refuse(
        {.cause = absl::StrFormat("the CPU device cannot start: %s", status.message()),
         .way_out = "mount /proc, raise any limit on address space (ulimit -v), or run on a GPU."});
  }
}

// Takes the CPU device if there is no GPU.
absl::Status Session::Install(std::unique_ptr<Device> gpu) {
  const MutexLock lock(start_mutex_);
  if (device_ != nullptr) return absl::OkStatus();
  const std::string description =
      gpu ? "running on " + gpu->Description() : "no GPU found: running on the CPU device";
  absl::StatusOr<std::unique_ptr<Device>> chosen =
      gpu ? std::move(gpu) : cpu::CreateDevice(context_);
  if (!chosen.ok()) return chosen.status();
  Device* device = chosen->release();
  reporter_->Start(device->Name(), description);
  analyzer_.SetDevice(*device);
  // The program may have set this itself, up to its first call.
  if (int blocks = 0;
      absl::SimpleAtoi(EnvironmentVariable("CUDA_LAUNCH_BLOCKING"), &blocks) && blocks != 0)
    analyzer_.MakeLaunchesBlock();
  WatchSignals();
  // Registered after the real runtime's own handler, so it runs before that one.
  std::atexit(DrainDevice);
  device_ = device;
  return absl::OkStatus();
}

void Session::OnFork() {
  process_ = getpid();
  is_forked_child_ = device_ != nullptr;
  std::construct_at(&counts_);
}

void Session::ReportUseAfterFork(std::string_view call, Address caller) {
  if (counts_.calls++ > 0) return;
  reporter_->Start(device().Name(), "checking a forked child");
  reporter_->Report(ExplainUseAfterFork({call, CaptureStack(stacks_, caller)}));
}

void Session::NoteStrippedRuntime(std::string module) {
  stripped_module_ = new std::string(std::move(module));
}

Fate Session::Report(const Finding& finding) {
  return unable_ ? Fate::kExcused : reporter_->Report(finding);
}

void Session::ReportGap(const Gap& gap) {
  if (unable_) return;
  Gap placed = gap;
  if (HookedCall* call = HookedCall::Current(); gap.traces.empty() && call && call->caller() != 0) {
    placed.traces = {{Role::kHere, call->Stack()}};
  }
  reporter_->ReportGap(placed, IsOnlyTest());
  const Device* device = device_;
  if (!gap.program_can_go_on && device != nullptr && !device->IsReal()) unable_ = true;
}

void Session::Refuse(const Gap& gap) {
  reporter_->ReportGap(gap);
  Stop();
}

void Session::Stop() {
  ExitWithin(kIncompleteStatus);
  std::fflush(nullptr);
  ExitNow(FinishEarly(0));
}

RunTotals Session::CountedTotals() const {
  return {.calls = counts_.calls,
          .launches = counts_.launches,
          .unchecked_launches = counts_.unchecked_launches,
          .undecoded_calls = counts_.undecoded_calls,
          .shortcuts = Running() != nullptr ? device_.load()->Shortcuts() : ShortcutTotals()};
}

// A program that checks its results cannot pass on those that quick=1 has left uncomputed.
int Session::OwnStatus(int program_status) {
  if (program_status == 0 || Running() == nullptr || !analyzer_.has_uncomputed_results())
    return program_status;
  reporter_->ReportGap(
      {.cause = absl::StrFormat("the program ended with status %d after it got results that "
                                "quick=1 did not compute, so it may have ended early",
                                program_status),
       .way_out = "if it stops at its own check of the results, turn that off for a quick run."});
  return 0;
}

RunTotals Session::SumUp() {
  RunTotals totals = CountedTotals();
  if (Running() == nullptr) return totals;
  DeviceSummary summary = device().Summary();
  totals.unchecked_launches += summary.unchecked_launches;
  totals.checks_not_run = std::move(summary.checks_not_run);
  totals.rehearsal = summary.rehearsal;
  if (const std::optional<std::string_view> where = UnknownHeapBlocks())
    ReportLapse({NameOf(Check::kHostOutOfBounds), *where});
  if (has_unseen_writer_ && TheOptions().detect_uninitialized && !device().SeesEveryAccess()) {
    ReportLapse({NameOf(Check::kUninitializedRead),
                 "since a library or the driver may have written device memory unseen"});
  }
  return totals;
}

int Session::OnExit(int program_status) {
  if (Running() != nullptr && !unable_) analyzer_.OnExit(program_status);
  // A runtime that was not found gives up when it gets no such table. NVRTC asks too, but goes on.
  if (call_for_private_table_ == counts_.calls) NoteStrippedRuntime(ExecutablePath());
  // On a GPU such a program's calls are seen on their way into the driver.
  const bool seen_at_driver = Running() != nullptr && device().IsReal();
  if (stripped_module_ != nullptr && !seen_at_driver && !is_forked_child_) {
    reporter_->ReportGap(
        {.cause = absl::StrFormat(
             "%s has a CUDA runtime inside but no symbols, so its calls cannot be seen",
             *stripped_module_),
         .way_out = "do not strip it (leave out -s) or start it through ld.so, or link it with "
                    "-cudart shared."});
    program_status = 0;  // without a GPU it failed for lack of the checker
  }
  return reporter_->Finish(SumUp(), unable_ ? 0 : OwnStatus(program_status));
}

int Session::OnImmediateExit(int program_status) {
  // A signal may have interrupted the real driver, which then holds its locks.
  const bool can_wait =
      Running() != nullptr && !unable_ && (HookedCall::Current() == nullptr || !device().IsReal());
  if (can_wait) DrainDevice();
  if (Running() != nullptr && TheOptions().detect_leaks) {
    ReportLapse({NameOf(Check::kLeak), "since the program ended without its exit handlers"});
  }
  return FinishEarly(OwnStatus(program_status));
}

int Session::FinishEarly(int program_status) {
  RunTotals totals = SumUp();
  if (Running() != nullptr) totals.checks_not_run.push_back(Check::kLeak);
  return reporter_->Finish(totals, program_status);
}

void Session::OnFatalSignal(int signal) {
  // Device::Summary allocates.
  if (has_spoken()) reporter_->Abandon(CountedTotals(), signal);
}

}  // namespace cudacheck
