// The program's fatbinaries, each parsed and loaded when one of its kernels or variables is used.
// Each card has its own instance of a module. They share the code and the managed variables.
#pragma once

#include <cuda_runtime_api.h>

#include <cstdint>
#include <map>
#include <memory>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/container/node_hash_map.h"
#include "device/cpu/runtime/allocations.h"
#include "device/device.h"
#include "engine/engine.h"

namespace cudacheck::cpu::cudart {

// What the CPU device keeps for a kernel on one card. It lives as long as the process.
struct Function {
  const KnownKernel* known = nullptr;
  engine::KernelFacts facts;
  engine::Kernel* kernel = nullptr;  // null while its module is not loaded
  uint64_t dynamic_shared_limit = 0;
  int carveout = -1;
  int device = 0;

  LaunchLimits Limits() const;
};

// The caller holds the runtime's lock.
class Modules {
 public:
  Modules(const DeviceContext& context, engine::Engine& engine, Allocations& allocations)
      : context_(context), engine_(engine), allocations_(allocations) {}

  // These load the module concerned, and report a gap if that cannot be done.
  cudaError_t FindFunction(const void* stub, int runtime_version, int device, Function*& function);
  cudaError_t FindVariable(const void* stand_in, int device, Range& range);
  // For a module that the program has loaded. They give cudaErrorSymbolNotFound for a wrong name.
  cudaError_t FindKernel(const Registration& registration, std::string_view name, int device);
  cudaError_t FindVariable(const Registration& registration, std::string_view name, int device,
                           Range& range);
  cudaError_t Refresh(const Function& function);
  cudaError_t Initialize(const Registration& registration, int device);

  // Null unless the kernel has been loaded.
  const Function* FunctionOf(const KnownKernel* kernel, int device) const;

  // No work may be unfinished.
  void Unload(const Registration& registration);
  // Variables start afresh at their next use, as after cudaDeviceReset. No work on that card may be
  // unfinished.
  void Reset(int device);

 private:
  struct Instance {
    std::unique_ptr<engine::Program> program;
    absl::flat_hash_map<const void*, Range> variables;  // by stand-in
    std::vector<Function*> functions;
    bool holds_managed = false;
  };
  struct Module {
    std::unique_ptr<ptx::LinkedProgram> code;
    engine::PlacedVariables managed;    // the instance that was loaded first holds them
    std::map<int, Instance> instances;  // by device
    cudaError_t failure = cudaSuccess;
  };

  cudaError_t Load(const Registration& registration, int device, Instance*& instance);
  absl::Status Instantiate(const Registration& registration, Module& module, Instance& instance);
  void PublishVariables(const Registration& registration, int device, Instance& instance);
  void Unload(Instance& instance);

  const DeviceContext context_;
  engine::Engine& engine_;
  Allocations& allocations_;
  absl::node_hash_map<const Registration*, Module> modules_;
  absl::node_hash_map<std::pair<const KnownKernel*, int>, Function> functions_;  // and by device
  // The program names a managed variable by its own address.
  absl::flat_hash_map<const void*, Range> managed_variables_;
};

}  // namespace cudacheck::cpu::cudart
