// Carries out one piece of work.
#pragma once

#include <cuda_runtime_api.h>

#include <atomic>
#include <string_view>

#include "device/cpu/runtime/allocations.h"
#include "device/cpu/runtime/work.h"
#include "engine/engine.h"

namespace cudacheck::cpu::cudart {

// What the host must leave alone until it has waited for the work.
struct Effect {
  engine::Footprint footprint;
  std::string_view kernel;
  StackId stack = StackId::kNone;
};

class Executor {
 public:
  Executor(engine::DeviceMemory& memory, engine::Engine& engine, Allocations& allocations)
      : memory_(memory), engine_(engine), allocations_(allocations) {}

  // Kernels and host functions may run without the runtime's lock.
  Effect Run(const Work& work);

  // The error that a kernel ended with. Later work is skipped, as on a GPU.
  cudaError_t fault() const { return fault_; }
  void ClearFault() { fault_ = cudaSuccess; }

  bool KernelWaitsForHost() const { return engine_.WaitsForHost(); }

  // Whether this thread is inside one of the program's host functions or callbacks.
  static bool InHostFunction();

 private:
  Effect RunKernel(const LaunchKernel& launch, const Function& function);
  engine::Footprint RunCopy(const Copy& copy);
  engine::Footprint RunFill(const Fill& fill);
  void RunHostFunction(const HostFunction& host);

  // Adds the region to the footprint if the host can reach it. False if the memory has been freed
  // since the work was recorded.
  bool Touch(const Region& region, std::vector<Range>& footprint);

  engine::DeviceMemory& memory_;
  engine::Engine& engine_;
  Allocations& allocations_;
  std::atomic<cudaError_t> fault_ = cudaSuccess;
};

}  // namespace cudacheck::cpu::cudart
