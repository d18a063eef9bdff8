// The program's fatbinaries, each parsed and loaded when one of its kernels or variables is used.
#pragma once

#include <cuda_runtime_api.h>

#include <cstdint>
#include <deque>
#include <functional>
#include <list>
#include <memory>
#include <optional>
#include <string>

#include "absl/container/flat_hash_map.h"
#include "device/cpu/runtime/allocations.h"
#include "device/device.h"
#include "engine/engine.h"

namespace cudacheck::cpu::cudart {

// A kernel as the host knows it. It lives as long as the process.
struct Function {
  const void* stub = nullptr;
  engine::KernelFacts facts;
  engine::Kernel* kernel = nullptr;  // null while its module is not loaded
  uint64_t dynamic_shared_limit = 0;
  int carveout = -1;

  LaunchLimits Limits() const;
};

// The caller holds the runtime's lock.
class Modules {
 public:
  // `await_engine` returns once no kernel runs.
  Modules(const DeviceContext& context, engine::Engine& engine, Allocations& allocations,
          std::function<void()> await_engine);

  void Add(const Registration& registration);
  // Unless `unload`, the module's code and variables stay for good.
  void Remove(const Registration& registration, bool unload);

  // These load the module concerned, and report a gap if that cannot be done.
  cudaError_t FindFunction(const void* stub, Function*& function);
  cudaError_t FindVariable(const void* stand_in, Range& range);
  cudaError_t Refresh(const Function& function);
  cudaError_t Initialize(void** handle);

  bool IsKernel(const void* stub);

  // Variables start afresh at their next use, as after cudaDeviceReset. No work may be unfinished.
  void Reset();

 private:
  struct Module {
    const Registration* registration = nullptr;
    std::unique_ptr<engine::Program> program;
    absl::flat_hash_map<const void*, Range> variables;  // by stand-in
    std::vector<Function*> functions;
    cudaError_t failure = cudaSuccess;
    bool has_managed = false;
  };
  struct Symbol {
    Module* module = nullptr;
    const char* name = nullptr;
    bool is_kernel = false;
    Function* function = nullptr;
  };

  Symbol* Find(const void* symbol, bool is_kernel);
  cudaError_t Load(Module& module);
  absl::Status Build(Module& module);
  void PublishVariables(Module& module);
  void Unload(Module& module);

  const DeviceContext context_;
  engine::Engine& engine_;
  Allocations& allocations_;
  const std::function<void()> await_engine_;
  std::list<Module> modules_;
  std::vector<Module*> unindexed_;
  absl::flat_hash_map<const void*, Symbol> symbols_;
  std::deque<Function> functions_;
  std::vector<std::unique_ptr<engine::Program>> kept_programs_;
};

}  // namespace cudacheck::cpu::cudart
