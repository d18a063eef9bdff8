// Carries out one piece of work.
#pragma once

#include <cuda_runtime_api.h>

#include <atomic>
#include <memory>

#include "device/cpu/runtime/allocations.h"
#include "device/cpu/runtime/work.h"
#include "engine/engine.h"

namespace cudacheck::cpu::cudart {

// What has become of a piece of work.
struct Step {
  WorkEffect effect;
  std::unique_ptr<engine::ParkedKernel> parked;  // unless it has ended
};

class Executor {
 public:
  Executor(engine::DeviceMemory& memory, engine::Engine& engine, Allocations& allocations)
      : memory_(memory), engine_(engine), allocations_(allocations) {}

  // Only a host function runs without the runtime's lock.
  Step Run(const Work& work);
  Step Resume(std::unique_ptr<engine::ParkedKernel> kernel);
  Step ReportDeadlock(std::unique_ptr<engine::ParkedKernel> kernel);

  // The error that a kernel ended with. Later work is skipped, as on a GPU.
  cudaError_t fault() const { return fault_; }
  void ClearFault() { fault_ = cudaSuccess; }

  // Whether this thread is inside one of the program's host functions or callbacks.
  static bool InHostFunction();

 private:
  Step StepOf(engine::RunResult result);
  void RunCopy(const Copy& copy);
  void RunFill(const Fill& fill);
  void RunHostFunction(const HostFunction& host);

  // False if the memory has been freed since the work was recorded.
  bool Reaches(const Region& region);

  engine::DeviceMemory& memory_;
  engine::Engine& engine_;
  Allocations& allocations_;
  std::atomic<cudaError_t> fault_ = cudaSuccess;
};

}  // namespace cudacheck::cpu::cudart
