// The program's fatbinaries, each parsed and loaded when one of its kernels or variables is used.
#pragma once

#include <cuda_runtime_api.h>

#include <cstdint>
#include <memory>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/container/node_hash_map.h"
#include "device/cpu/runtime/allocations.h"
#include "device/device.h"
#include "engine/engine.h"

namespace cudacheck::cpu::cudart {

// What the CPU device keeps for a kernel. It lives as long as the process.
struct Function {
  const KnownKernel* known = nullptr;
  engine::KernelFacts facts;
  engine::Kernel* kernel = nullptr;  // null while its module is not loaded
  uint64_t dynamic_shared_limit = 0;
  int carveout = -1;

  LaunchLimits Limits() const;
};

// The caller holds the runtime's lock.
class Modules {
 public:
  Modules(const DeviceContext& context, engine::Engine& engine, Allocations& allocations)
      : context_(context), engine_(engine), allocations_(allocations) {}

  // These load the module concerned, and report a gap if that cannot be done.
  cudaError_t FindFunction(const void* stub, int runtime_version, Function*& function);
  cudaError_t FindVariable(const void* stand_in, Range& range);
  cudaError_t Refresh(const Function& function);
  cudaError_t Initialize(const Registration& registration);

  // Null unless the kernel has been loaded.
  const Function* FunctionOf(const KnownKernel* kernel) const;

  // No work may be unfinished.
  void Unload(const Registration& registration);
  // Variables start afresh at their next use, as after cudaDeviceReset. No work may be unfinished.
  void Reset();

 private:
  struct Module {
    std::unique_ptr<engine::Program> program;
    absl::flat_hash_map<const void*, Range> variables;  // by stand-in
    std::vector<Function*> functions;
    cudaError_t failure = cudaSuccess;
    bool has_managed = false;
  };

  cudaError_t Load(const Registration& registration, Module& module);
  void PublishVariables(const Registration& registration, Module& module);

  const DeviceContext context_;
  engine::Engine& engine_;
  Allocations& allocations_;
  absl::node_hash_map<const Registration*, Module> modules_;
  absl::node_hash_map<const KnownKernel*, Function> functions_;
  // The program names a managed variable by its own address.
  absl::flat_hash_map<const void*, Range> managed_variables_;
};

}  // namespace cudacheck::cpu::cudart
