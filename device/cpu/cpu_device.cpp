#include "device/cpu/cpu_device.h"

#include <unistd.h>

#include <atomic>
#include <chrono>

#include "device/cpu/api/api.h"
#include "device/cpu/runtime/runtime.h"

namespace cudacheck::cpu {
namespace {

using namespace cudart;

// How long an exit waits for work that the program left running.
constexpr std::chrono::seconds kExitPatience{5};

class CpuDevice final : public Device {
 public:
  CpuDevice(const DeviceContext& context, std::unique_ptr<engine::DeviceMemory> memory)
      : runtime_(context, std::move(memory)) {
    InstallRuntime(&runtime_);
  }

  std::string_view Name() const override { return "cpu"; }
  std::string Description() const override { return "the emulated CPU device"; }
  bool IsReal() const override { return false; }

  void* Implementation(const EntryPoint& entry) override { return FindImplementation(entry); }

  void AddModule(const Registration& module) override {
    if (InForkedChild()) return;
    std::lock_guard lock(runtime_.mutex);
    runtime_.modules.Add(module);
  }

  void RemoveModule(const Registration& module) override {
    if (!InForkedChild()) {
      std::lock_guard lock(runtime_.mutex);
      // At exit, unloading would only cost time, and take memory from threads that still run.
      if (!exiting_) runtime_.scheduler.AwaitAll();
      runtime_.modules.Remove(module, /*unload=*/!exiting_ && runtime_.scheduler.IsIdle());
    }
    if (auto* unregister = module.runtime->Original<void(void**)>("__cudaUnregisterFatBinary")) {
      unregister(module.handle);
    }
  }

  void ResolveVariable(const void* stand_in) override {
    std::lock_guard lock(runtime_.mutex);
    Range range;
    runtime_.modules.FindVariable(stand_in, range);
  }

  const KernelInfo* FindKernel(const void* stub) override {
    std::lock_guard lock(runtime_.mutex);
    const Function* function = FindFunction(stub);
    return function == nullptr ? nullptr : &function->facts.info;
  }

  LaunchLimits LimitsOf(const void* stub) override {
    std::lock_guard lock(runtime_.mutex);
    const Function* function = FindFunction(stub);
    return function == nullptr ? LaunchLimits{} : function->Limits();
  }

  cudaError_t Fail(cudaError_t status) override { return RememberError(status); }

  int CurrentOrdinal() override { return 0; }

  bool IsCapturing(cudaStream_t handle) override {
    std::lock_guard lock(runtime_.mutex);

    std::shared_ptr<Stream> stream = runtime_.streams.Find(handle);
    return stream != nullptr && stream->point.capture != nullptr;
  }

  // The analyzer is not told of a graph's own memory.
  std::optional<MemoryKind> Classify(Address address) override {
    std::optional<engine::ObjectView> object = runtime_.allocations.ObjectAt(address);
    return object ? std::optional(object->kind) : std::nullopt;
  }

  std::optional<Definedness> DefinednessOf(Range range) override {
    // The copy, or the kernel before it, may be waiting in a queue, or may have been skipped.
    if (!runtime_.context.options.detect_uninitialized || !runtime_.scheduler.IsIdle() ||
        runtime_.executor.fault() != cudaSuccess) {
      return std::nullopt;
    }
    return runtime_.memory->DefinednessOf(range);
  }

  void AssumeWritten(Range range) override { runtime_.memory->AssumeWritten(range); }

  std::optional<Range> WrittenBehind(Range allocation) override {
    return runtime_.allocations.WrittenBehind(allocation);
  }

  void AddPoolBlock(Range block) override {
    WhileNoKernelRuns([&] { runtime_.memory->AddPoolBlock(block); });
  }
  void RemovePoolBlock(Address base) override {
    WhileNoKernelRuns([&] { runtime_.memory->RemovePoolBlock(base); });
  }

  PageFault OnPageFault(Address address, bool is_write, ucontext_t& context) override {
    return runtime_.watch.OnPageFault(address, is_write, context);
  }
  bool OnTrap(ucontext_t& context) override { return runtime_.watch.OnTrap(context); }
  std::optional<UnsyncedAccess> OnSystemCall(Range buffer, bool is_write) override {
    return runtime_.watch.OnSystemCall(buffer, is_write);
  }

  void Drain() override {
    exiting_ = true;
    if (runtime_.scheduler.IsIdle() || Executor::InHostFunction()) return;
    std::lock_guard lock(runtime_.mutex);
    if (runtime_.scheduler.AwaitIdle(kExitPatience)) return;
    runtime_.context.sink.ReportGap(
        {"the program ended while a kernel or host function was still running",
         "call cudaDeviceSynchronize before the program ends."});
  }

  DeviceSummary Summary() const override {
    DeviceSummary summary;
    const Options& options = runtime_.context.options;
    if (!options.detect_races) summary.checks_not_run.push_back(Check::kDataRace);
    if (!options.detect_uninitialized) summary.checks_not_run.push_back(Check::kUninitializedRead);
    return summary;
  }

 private:
  // There the lock may be held for ever. Only modules come and go: calls do not get this far.
  bool InForkedChild() const { return getpid() != process_; }

  const Function* FindFunction(const void* stub) {
    Function* function = nullptr;
    runtime_.modules.FindFunction(stub, function);
    return function;
  }

  template <typename Change>
  void WhileNoKernelRuns(Change change) {
    std::lock_guard lock(runtime_.mutex);

    runtime_.scheduler.AwaitEngine();
    change();
  }

  Runtime runtime_;
  const pid_t process_ = getpid();
  std::atomic<bool> exiting_ = false;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Device>> CreateDevice(const DeviceContext& context) {
  auto memory = engine::DeviceMemory::Create(
      {.detect_uninitialized = context.options.detect_uninitialized}, context.observer);
  if (!memory.ok()) return memory.status();
  return std::make_unique<CpuDevice>(context, *std::move(memory));
}

}  // namespace cudacheck::cpu
