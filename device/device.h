// The back end that carries out the program's CUDA calls: a real GPU, or the CPU.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "analyzer/finding.h"
#include "base/stack_depot.h"
#include "device/call.h"
#include "device/watch/sync_watch.h"
#include "operations/device_facts.h"
#include "operations/shortcut_totals.h"
#include "options/options.h"

namespace cudacheck {

// All of these outlive the device.
struct DeviceContext {
  const Options& options;
  StackDepot& stacks;
  ModuleRegistry& modules;
  DeviceObserver& observer;
  GapSink& sink;     // for gaps and notes; findings come from the analyzer
  SyncWatch& watch;  // a device tells it of managed and pinned memory
};

struct DeviceSummary {
  uint64_t unchecked_launches = 0;
  std::vector<Check> checks_not_run;
  std::optional<RehearsalTotals> rehearsal;
};

// Thread-safe. A device pads allocations, holds freed ones back, and fails invalid calls as the
// real runtime does. While it runs, the thread's CUDA calls go straight to their originals.
class Device : public DeviceFacts {
 public:
  virtual std::string_view Name() const = 0;  // "cpu" or "gpu"
  virtual std::string Description() const = 0;

  // Before an operation is judged, adds what only the device knows: the current device, the kernel
  // and its arguments, and whether the stream is being captured. It also tells the observer where
  // the operation's symbols lie.
  virtual void Prepare(Operation& operation) = 0;
  // The calling thread's.
  virtual int CurrentDevice() = 0;
  // Carries out the operations of one call: one, or a batch.
  virtual cudaError_t Execute(std::span<Operation> operations, const Call& call) = 0;
  // Carries out a call that is no operation.
  virtual cudaError_t Query(const Call& call, const Arguments& arguments) = 0;
  // Makes `status` the thread's last error, for a call that the checker does not pass on.
  virtual void SetLastError(const Library& runtime, cudaError_t status) = 0;

  // A pool allocator's marks. A block is an object of its own inside an allocation.
  virtual void AddPoolBlock(Range block) = 0;
  virtual void RemovePoolBlock(Address base) = 0;

  // A call has failed: hands over the kernel faults that may be the cause.
  virtual void OnFailedCall() {}
  // Ends the work in the background that needs the libraries which exit is about to tear down.
  virtual void BeforeExitHandlers() {}
  // Hands over the kernel faults still pending. Runs when the program starts to exit and the real
  // runtime is still alive; calls may follow it.
  virtual void Drain() = 0;
  virtual DeviceSummary Summary() const = 0;
  // Async-signal-safe.
  virtual ShortcutTotals Shortcuts() const { return {}; }
};

inline Gap WorkStillRunning() {
  return {"a kernel or host function was still running when the program or its context ended",
          "call cudaDeviceSynchronize before the program ends."};
}

}  // namespace cudacheck
