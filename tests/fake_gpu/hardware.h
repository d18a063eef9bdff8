// The fake GPU's memory and processor: the CPU engine, with its checks turned off.
#pragma once

#include <cuda_runtime_api.h>

#include <cstddef>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "engine/engine.h"

namespace cudacheck::fake_gpu {

// Thrown to end the current call with this status. The driver's statuses have the same numbers.
struct Failure {
  cudaError_t status;
};
void Require(bool condition, cudaError_t otherwise = cudaErrorInvalidValue);
// Ends the process, so that no test passes on something that the fake only pretends to do.
[[noreturn]] void Lacks(const std::string& what);

template <typename T>
T ValueOf(absl::StatusOr<T> value) {
  if (!value.ok()) Lacks(value.status().ToString());
  return *std::move(value);
}

inline Address AddressFrom(const void* pointer) { return reinterpret_cast<Address>(pointer); }

inline constexpr int kArchitecture = 90, kMultiprocessors = 4;
inline constexpr int kSharedBytes = 49152, kOptInSharedBytes = 232448;
inline constexpr size_t kMemoryBytes = size_t{16} << 30;
inline constexpr char kCardName[] = "a fake GPU";
int DeviceAttribute(int attribute);

struct Module;

struct Function {
  Module* module = nullptr;
  engine::Kernel* kernel = nullptr;
  std::string name;
  std::vector<KernelParameter> parameters;
  std::map<int, int> attributes;  // by CUfunction_attribute
};

struct Module : std::enable_shared_from_this<Module> {
  Function& FindFunction(const std::string& name);
  Range FindVariable(const std::string& name) const;

  std::unique_ptr<engine::Program> program;
  std::map<std::string, Function> functions;
  int device = 0;
  bool survives_reset = false;
};

struct Geometry {
  dim3 grid, block;
  size_t shared_bytes = 0;
  bool cooperative = false;
};

// A launch that is valid, with a copy of its arguments.
struct KernelLaunch {
  KernelLaunch(Function& function, const Geometry& geometry, void** arguments);

  Function* function;
  std::shared_ptr<Module> module;  // queued work outlives the unloading of its code
  Geometry geometry;
  std::vector<std::byte> parameters;
};

// One side of a copy, or the target of a set.
struct Rows {
  Address At(size_t y, size_t z) const { return base + y * pitch + z * slice_pitch; }

  Address base = 0;
  size_t pitch = 0, slice_pitch = 0;
};

// The width of an extent is in bytes.
inline bool IsEmpty(cudaExtent extent) {
  return extent.width == 0 || extent.height == 0 || extent.depth == 0;
}

struct Copy {
  Rows to, from;
  cudaExtent extent;
  cudaMemcpyKind kind;
};

struct Set {
  Rows to;
  std::vector<uint8_t> element;
  cudaExtent extent;
};

// Each device has a processor and a heap of its own. They all share one address space.
class Hardware {
 public:
  Hardware();

  static engine::DeviceMemory& memory();
  // The live allocation, variable or registered range that holds the byte.
  static std::optional<engine::ObjectView> Find(Address address);

  std::shared_ptr<Module> Load(std::vector<ptx::Module> code);
  // Gives the status with which the kernel kills its context, if it does. It must not touch the
  // live objects that start at `unmapped`.
  cudaError_t Run(const KernelLaunch& launch, const std::set<Address>& unmapped);
  // These do nothing if their memory has been freed meanwhile.
  static void Run(const Copy& copy);
  static void Run(const Set& set);
  void Reset() { engine_->Reset(); }

 private:
  StackDepot stacks_;
  std::unique_ptr<engine::Engine> engine_;
};

}  // namespace cudacheck::fake_gpu
