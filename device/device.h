// The back end that carries out the program's CUDA calls: a real GPU, or the CPU.
#pragma once

#include <cuda_runtime_api.h>
#include <ucontext.h>

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "analyzer/finding.h"
#include "base/stack_depot.h"
#include "device/call.h"
#include "device/registration.h"
#include "operations/device_events.h"
#include "operations/kernel_info.h"
#include "options/options.h"

namespace cudacheck {

// All of these outlive the device, which is never destroyed.
struct DeviceContext {
  const Options& options;
  StackDepot& stacks;
  DeviceObserver& observer;
  GapSink& sink;  // for gaps and notes; findings come from the analyzer
};

struct DeviceSummary {
  uint64_t unchecked_launches = 0;
  std::vector<Check> checks_not_run;
};

struct PageFault {
  bool handled = false;  // the page was the device's; the faulting instruction can resume
  std::optional<UnsyncedAccess> unsynced;
};

// Thread-safe. Unless said otherwise, methods run inside a Call on a runtime. A device pads
// allocations, holds freed ones back, and fails invalid calls as the real runtime does.
class Device {
 public:
  virtual ~Device() = default;

  virtual std::string_view Name() const = 0;  // "cpu" or "gpu"
  virtual std::string Description() const = 0;
  // Whether the real runtime and driver do the work, so that a program gets its results even where
  // the checker cannot follow.
  virtual bool IsReal() const = 0;

  // The function that carries out an entry point, with the entry point's own signature. It is
  // asked for once. Null means that the device cannot: the caller reports the gap.
  virtual void* Implementation(const EntryPoint& entry) = 0;

  // A registration stays valid until RemoveModule returns. Those that preceded the device are
  // added when it starts, so adding must be cheap.
  virtual void AddModule(const Registration& module) = 0;
  // Runs in place of the real __cudaUnregisterFatBinary, and calls it.
  virtual void RemoveModule(const Registration& module) = 0;

  // Makes sure that the observer knows the device address of a registered variable.
  virtual void ResolveVariable(const void* stand_in) = 0;

  // `function` is a kernel's stub or a cudaKernel_t. Null if it is neither. The result lives as
  // long as the process. Called before every launch.
  virtual const KernelInfo* FindKernel(const void* function) = 0;
  virtual LaunchLimits LimitsOf(const void* function) = 0;

  // Makes `status` the thread's last error, for a call that the checker did not pass on.
  virtual cudaError_t Fail(cudaError_t status) = 0;

  virtual int CurrentOrdinal() = 0;
  // Whether work given to the stream now is recorded into a graph, not run.
  virtual bool IsCapturing(cudaStream_t stream) = 0;

  // For a pointer that the shadow map does not know; empty unless it is CUDA's.
  virtual std::optional<MemoryKind> Classify(Address address) = 0;

  // Empty if the device does not follow single bytes. Asked after a copy to the host.
  virtual std::optional<Definedness> DefinednessOf(Range range) = 0;
  // Keeps a mistake that was reported from showing again as unwritten memory.
  virtual void AssumeWritten(Range range) = 0;

  // The bytes behind a live managed or pinned allocation that the host has changed, if the device
  // can tell. Runs with or without a Call.
  virtual std::optional<Range> WrittenBehind(Range /*allocation*/) { return std::nullopt; }

  // A pool allocator's marks. A block is an object of its own inside an allocation.
  virtual void AddPoolBlock(Range block) = 0;
  virtual void RemovePoolBlock(Address base) = 0;

  // These two run in signal handlers, with or without a Call. The first is offered every SIGSEGV
  // with SEGV_ACCERR; the second every SIGTRAP, and says whether that was its own.
  virtual PageFault OnPageFault(Address address, bool is_write, ucontext_t& context) = 0;
  virtual bool OnTrap(ucontext_t& context) = 0;
  // The kernel is about to read or write `buffer` for the program, and would fail on a protected
  // page. Runs with or without a Call.
  virtual std::optional<UnsyncedAccess> OnSystemCall(Range /*buffer*/, bool /*is_write*/) {
    return std::nullopt;
  }

  // A copy to the host is about to be judged. If it will wait for kernels, their faults come first.
  virtual void BeforeDownload() {}
  // A call has failed: hands over the kernel faults that may be the cause.
  virtual void OnFailedCall() {}

  // Hands over the kernel faults still pending. Runs without a Call, when the program starts to
  // exit and the real runtime is still alive; calls may follow it.
  virtual void Drain() = 0;
  virtual DeviceSummary Summary() const = 0;
};

}  // namespace cudacheck
