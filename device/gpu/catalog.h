// The program's registered modules and kernels, with their PTX, read when first needed.
#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/status/statusor.h"
#include "device/gpu/driver.h"
#include "device/gpu/instrument/excerpt.h"
#include "device/registration.h"
#include "operations/kernel_info.h"

namespace cudacheck::gpu {

struct ModuleCode {
  std::unique_ptr<Excerpter> program;
  std::span<const std::byte> device_runtime;  // libcudadevrt's fatbinary, if it was linked in
};

// Reads the PTX behind a registration, for a GPU of that architecture.
absl::StatusOr<ModuleCode> ReadModule(const Registration& registration, uint32_t architecture);

struct KnownModule {
  const Registration* registration = nullptr;           // null once it is unloaded
  std::map<uint32_t, absl::StatusOr<ModuleCode>> code;  // by the GPU's architecture
};

struct KnownKernel {
  KnownModule* module = nullptr;
  const void* stub = nullptr;
  KernelInfo info;
};

// The kernel as the program's runtime has loaded it in the current context; null if it cannot.
CUfunction OriginalFunction(const KnownKernel& kernel);

// The caller serialises calls. All that it hands out lives as long as the process.
class Catalog {
 public:
  Catalog(const Driver& driver, bool reads_ptx) : driver_(driver), reads_ptx_(reads_ptx) {}

  void Add(const Registration& registration);
  void Remove(const Registration& registration);
  // The runtime has given out `handle` for the stub.
  void AddHandle(const void* handle, const void* stub);

  // By stub or handle; null for any other pointer.
  KnownKernel* FindKernel(const void* function);
  KnownKernel* FindKernel(KnownModule& module, const std::string& name);
  std::pair<KnownModule*, const RegisteredVariable*> FindVariable(const void* stand_in);
  const absl::StatusOr<ModuleCode>& CodeOf(KnownModule& module);

 private:
  void Index();
  void Describe(KnownKernel& kernel);

  const Driver& driver_;
  const bool reads_ptx_;
  std::deque<KnownModule> modules_;
  size_t indexed_ = 0;
  // Frameworks register tens of thousands of kernels, and launch few.
  absl::flat_hash_map<const void*, std::pair<KnownModule*, size_t>> stubs_, stand_ins_;
  absl::flat_hash_map<const void*, const void*> handles_;
  absl::flat_hash_map<const void*, KnownKernel*> described_;
  std::deque<KnownKernel> kernels_;
};

}  // namespace cudacheck::gpu
