// The PTX of the registered modules, read when first needed.
#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <utility>

#include "absl/status/statusor.h"
#include "device/gpu/driver.h"
#include "device/gpu/instrument/excerpt.h"
#include "operations/module_registry.h"

namespace cudacheck::gpu {

struct ModuleCode {
  std::unique_ptr<Excerpter> program;
  std::span<const std::byte> device_runtime;  // libcudadevrt's fatbinary, if it was linked in
};

// Reads the PTX behind a registration, for a GPU of that architecture.
absl::StatusOr<ModuleCode> ReadModule(const Registration& registration, uint32_t architecture);

// A CUmodule belongs to one context. Once that has ended, its handles may be another module's.
bool IsOfOtherContext(const Driver& driver, const Registration& module);
// The kernel as the program has it in the current context; null if it cannot be loaded.
CUfunction OriginalFunction(const Driver& driver, const KnownKernel& kernel);

// The caller serialises calls.
class Catalog {
 public:
  Catalog(const Driver& driver, ModuleRegistry& registry, bool reads_ptx)
      : driver_(driver), registry_(registry), reads_ptx_(reads_ptx) {}

  // Fills in the kernel's parameters, unless that has been done.
  void Describe(KnownKernel& kernel);
  // It is described. Null if the module registers no such kernel.
  const KnownKernel* FindKernel(const Registration& module, const std::string& name);
  // For the current GPU. It lives until the module is forgotten.
  const absl::StatusOr<ModuleCode>& CodeOf(const Registration& module);
  void Forget(const Registration& module) { code_.erase(&module); }

 private:
  KernelInfo ReadParameters(const KnownKernel& kernel);

  const Driver& driver_;
  ModuleRegistry& registry_;
  const bool reads_ptx_;
  // The inner key is the GPU's architecture.
  std::map<const Registration*, std::map<uint32_t, absl::StatusOr<ModuleCode>>> code_;
};

}  // namespace cudacheck::gpu
