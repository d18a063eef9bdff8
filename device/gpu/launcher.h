// Launches the checked twins in place of the program's kernels, and collects their faults.
#pragma once

#include <cuda_runtime_api.h>

#include <atomic>
#include <cstdint>
#include <vector>

#include "base/mutex.h"
#include "device/device.h"
#include "device/gpu/catalog.h"
#include "device/gpu/twins.h"

namespace cudacheck::gpu {

// The twin that one launch gets.
struct TwinLaunch {
  CUfunction function = nullptr;  // null if the original has to do
  const InstrumentedModule* code = nullptr;
  size_t parameter_count = 0;   // of the original
  std::vector<uint64_t> added;  // the last parameter
};

// Thread-safe; its lock is never held while the program's work is waited for, or the analyzer
// reports.
class Launcher {
 public:
  Launcher(const Driver& driver, const DeviceContext& context, ObjectTable& table);

  // It is described. Null if the function is no registered kernel.
  const KnownKernel* FindKernel(const void* function);
  // Null for a function that is no twin.
  const KnownKernel* KernelOfTwin(CUfunction checked);
  // For the current context. Null if the kernel gets no twin.
  const TwinFamily* FamilyOf(const KnownKernel& kernel);
  LaunchLimits LimitsOf(const KnownKernel* kernel);
  void ResolveVariable(const void* stand_in);
  // The program has asked where a variable of a module that it has loaded lies.
  void OnVariableFound(const Registration& module, const std::string& name, Address address);
  void OnSettingsChanged();
  // See Twins::OnWaitingWork. Launches need no call of it.
  void OnWaitingWork();

  // Compiles the twin if it is new. Loading it waits for the GPU's earlier work.
  TwinLaunch Prepare(const Operation& operation, const LaunchKernel& kernel);
  // Launches the twin, or puts it in the node. Where that fails the original has to do, which also
  // gives a bad launch its own status.
  cudaError_t Launch(const Operation& operation, const LaunchKernel& kernel, TwinLaunch twin,
                     const Call& call);
  cudaError_t LaunchGraph(const Call& call);

  void Unload(const Registration& module);
  void UnloadTwinsOf(uint64_t context);
  std::unique_ptr<ContextState> ForgetContext(uint64_t context);

  // Hands the faults recorded so far to the observer.
  void Collect(Collection when);
  // Waits for the stream and collects, if its GPU has had a launch since the last time.
  void Await(CUstream stream);
  // Waits for checked kernels that still run, but not for ever, and collects.
  void Drain(CUcontext only = nullptr);
  void DrainAtExit();
  void EndCompiles();

  uint64_t unchecked() const { return unchecked_; }

 private:
  ObjectBounds BoundsOfArgument(Address pointer, uint32_t alignment, int device) const;
  absl::StatusOr<TwinLaunch> ChooseTwin(const Operation& operation, const LaunchKernel& kernel)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  bool SubmitTwin(const Operation& operation, const LaunchKernel& kernel, TwinLaunch twin);
  CUresult Submit(const Operation& operation, const LaunchKernel& kernel, CUfunction function,
                  void** arguments) const;

  const Driver& driver_;
  const DeviceContext context_;
  ObjectTable& table_;
  std::atomic<uint64_t> unchecked_ = 0;
  std::atomic<bool> exiting_ = false;

  Mutex mutex_;
  Catalog catalog_ ABSL_GUARDED_BY(mutex_);
  Twins twins_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace cudacheck::gpu
