// Launches the checked twins in place of the program's kernels, and collects their faults.
#pragma once

#include <cuda_runtime_api.h>

#include <atomic>
#include <cstdint>
#include <mutex>

#include "absl/functional/function_ref.h"
#include "device/device.h"
#include "device/gpu/catalog.h"
#include "device/gpu/twins.h"

namespace cudacheck::gpu {

struct KernelCall {
  const void* function = nullptr;  // a stub or a handle
  dim3 grid, block;
  size_t shared_bytes = 0;
  void** arguments = nullptr;
};

// Thread-safe; its lock is never held while the program's work is waited for, or the analyzer
// reports. Its methods run inside a Call.
class Launcher {
 public:
  Launcher(const Driver& driver, const DeviceContext& context, ObjectTable& table);

  void AddModule(const Registration& module);
  void RemoveModule(const Registration& module);
  void AddHandle(const void* handle, const void* stub);
  const KernelInfo* FindKernel(const void* function);
  LaunchLimits LimitsOf(const void* function);
  void ResolveVariable(const void* stand_in);
  void OnSettingsChanged();
  void ForgetContext(uint64_t context);

  // Gives `submit` the checked twin and its arguments. False if there is no twin or `submit`
  // fails: the original must then run, which also gives a bad launch its own status.
  bool Submit(const KernelCall& call, absl::FunctionRef<CUresult(CUfunction, void**)> submit);
  // The stub of the kernel whose twin this is; null for any other function.
  const void* StubOf(CUfunction checked);
  void BeforeGraphLaunch();

  // Hands the faults recorded so far to the observer.
  void Collect(bool failed);
  // Waits for the stream and collects, if its GPU has had a launch since the last time.
  void Await(CUstream stream);
  // Waits for checked kernels that still run, but not for ever, and collects.
  void Drain(CUcontext only = nullptr);

  void CountUnchecked() { ++unchecked_; }
  uint64_t unchecked() const { return unchecked_; }

 private:
  ObjectBounds BoundsOfArgument(Address pointer, uint32_t alignment) const;

  const Driver& driver_;
  const DeviceContext context_;
  ObjectTable& table_;
  std::atomic<uint64_t> unchecked_ = 0;

  std::mutex mutex_;
  Catalog catalog_;
  Twins twins_;
};

}  // namespace cudacheck::gpu
