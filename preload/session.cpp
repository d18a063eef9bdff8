#include "preload/session.h"

#include <pthread.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>

#include "absl/strings/str_format.h"
#include "analyzer/checks/status_checks.h"
#include "device/cpu/cpu_device.h"
#include "device/gpu/gpu_device.h"
#include "elf/loaded_modules.h"
#include "preload/host_heap.h"
#include "preload/life_cycle.h"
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
  return {options.detect_leaks, options.detect_uninitialized, options.advice, options.timeline};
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
      analyzer_(SettingsFrom(TheOptions()), surroundings_, *this),
      context_{TheOptions(), stacks_, analyzer_, *this},
      process_(getpid()) {}

Session* Session::Prepare() {
  static Session* const session = []() -> Session* {
    if (!ChecksProgram(TheOptions(), ExecutablePath())) return nullptr;
    instance_ = new Session;
    WatchExit();
    WatchHostHeap();
    pthread_atfork([] { Prepared()->modules_mutex_.lock(); },
                   [] { Prepared()->modules_mutex_.unlock(); }, [] { Prepared()->OnFork(); });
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

std::unique_ptr<Device> Session::ChooseDevice(std::string& description) {
  const DeviceChoice choice = TheOptions().device;
  if (choice != DeviceChoice::kCpu) {
    absl::StatusOr<std::unique_ptr<Device>> gpu = gpu::CreateDevice(context_);
    if (gpu.ok()) {
      description = "running on " + (*gpu)->Description();
      return *std::move(gpu);
    }
    if (choice == DeviceChoice::kGpu) {
      Refuse({.cause = absl::StrFormat("no GPU can be used: %s", gpu.status().message()),
              .way_out = "run with device=cpu, which needs none."});
    }
  }
  absl::StatusOr<std::unique_ptr<Device>> cpu = cpu::CreateDevice(context_);
  if (!cpu.ok()) {
    Refuse({.cause = absl::StrFormat("the CPU device cannot start: %s", cpu.status().message()),
            .way_out = "lift any limit on address space (ulimit -v), or run on a GPU."});
  }
  description = "no GPU found: running on the CPU device";
  return *std::move(cpu);
}

Device& Session::Start() {
  const std::lock_guard start_lock(start_mutex_);
  if (Device* started = device_) return *started;
  const int version = Call::Current()->entry().library->RuntimeVersion();
  if (version != 0 && (version < kOldestRuntime || version >= kFirstUnknownRuntime)) {
    Refuse(
        {.cause = absl::StrFormat("the program uses CUDA %d.%d, which this cudacheck does not know",
                                  version / 1000, version % 1000 / 10),
         .way_out = "build it with CUDA 11.8, 12 or 13."});
  }
  std::string description;
  Device* device = ChooseDevice(description).release();
  reporter_->Start(device->Name(), description);
  surroundings_.set_device(device);
  {
    const std::lock_guard lock(modules_mutex_);
    for (void** handle : module_order_) {
      const Module& module = modules_.at(handle);
      if (module.complete) device->AddModule(module.registration);
    }
    device_ = device;
  }
  WatchSignals();
  // Registered after the real runtime's own handler, so it runs before that one.
  std::atexit([] {
    if (Session* session = Running()) session->device().Drain();
  });
  return *device;
}

void Session::OnFork() {
  modules_mutex_.unlock();
  process_ = getpid();
  is_forked_child_ = device_ != nullptr;
  calls_ = launches_ = unchecked_launches_ = 0;
}

void Session::ReportUseAfterFork(std::string_view call, Address caller) {
  if (calls_++ > 0) return;
  reporter_->Start(device().Name(), "checking a forked child");
  reporter_->Report(ExplainUseAfterFork({call, CaptureStack(stacks_, caller)}));
}

void Session::BeginModule(Registration module) {
  const std::lock_guard lock(modules_mutex_);
  void** const handle = module.handle;
  module_order_.push_back(handle);
  modules_[handle] = {std::move(module)};
}

void Session::AddKernel(void** handle, const RegisteredKernel& kernel) {
  const std::lock_guard lock(modules_mutex_);
  modules_[handle].registration.kernels.push_back(kernel);
}

void Session::AddVariable(void** handle, const RegisteredVariable& variable) {
  const std::lock_guard lock(modules_mutex_);
  modules_[handle].registration.variables.push_back(variable);
  if (variable.managed) return;
  analyzer_.OnStandIn({.range = {reinterpret_cast<Address>(variable.stand_in), variable.size},
                       .name = variable.name,
                       .kind = variable.constant != 0 ? MemoryKind::kConstantVariable
                                                      : MemoryKind::kGlobalVariable});
}

void Session::EndModule(void** handle) {
  const std::lock_guard lock(modules_mutex_);
  Module& module = modules_[handle];
  module.complete = true;
  if (Device* device = device_) device->AddModule(module.registration);
}

bool Session::RemoveModule(void** handle) {
  const std::lock_guard lock(modules_mutex_);
  const auto node = modules_.extract(handle);
  if (node.empty()) return false;
  std::erase(module_order_, handle);
  const auto& [registration, complete] = node.mapped();
  Device* device = complete ? device_.load() : nullptr;
  if (device != nullptr) device->RemoveModule(registration);
  for (const RegisteredVariable& variable : registration.variables) {
    analyzer_.OnStandInGone(reinterpret_cast<Address>(variable.stand_in));
  }
  return device != nullptr;
}

void Session::NoteStrippedRuntime(std::string module) {
  const std::lock_guard lock(modules_mutex_);
  stripped_module_ = std::move(module);
}

void Session::Report(const Finding& finding) {
  if (!unable_) reporter_->Report(finding);
}

void Session::ReportGap(const Gap& gap) {
  if (unable_) return;
  reporter_->ReportGap(gap);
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
  ExitNow(OnImmediateExit(0));
}

RunTotals Session::Totals() const {
  RunTotals totals{calls_, launches_, unchecked_launches_};
  if (Session* session = Running()) {
    DeviceSummary summary = session->device().Summary();
    totals.unchecked_launches += summary.unchecked_launches;
    totals.checks_not_run = std::move(summary.checks_not_run);
  }
  return totals;
}

int Session::OnExit(int program_status) {
  if (Running() != nullptr && !unable_) analyzer_.OnExit(program_status);
  // On a GPU such a program's calls are seen on their way into the driver.
  const bool seen_at_driver = Running() != nullptr && device().IsReal();
  if (!stripped_module_.empty() && !seen_at_driver && !is_forked_child_) {
    reporter_->ReportGap(
        {.cause = absl::StrFormat(
             "%s has a CUDA runtime inside but no symbols, so its calls cannot be seen",
             stripped_module_),
         .way_out = "do not strip it (leave out -s), or link it with -cudart shared."});
    program_status = 0;  // without a GPU it failed for lack of the checker
  }
  return reporter_->Finish(Totals(), unable_ ? 0 : program_status);
}

int Session::OnImmediateExit(int program_status) {
  RunTotals totals = Totals();
  if (Running() != nullptr) totals.checks_not_run.push_back(Check::kLeak);
  return reporter_->Finish(totals, program_status);
}

void Session::OnFatalSignal(int signal) {
  // Device::Summary allocates.
  if (has_spoken()) reporter_->Abandon({calls_, launches_, unchecked_launches_}, signal);
}

}  // namespace cudacheck
