// Runs PTX kernels on the CPU, a warp at a time, and checks what they do.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "engine/memory/device_memory.h"
#include "operations/device_events.h"
#include "operations/gap.h"
#include "operations/kernel_info.h"
#include "options/options.h"
#include "ptx/module.h"

namespace cudacheck::engine {

struct KernelFacts {
  KernelInfo info;
  uint64_t static_shared_bytes = 0;
  uint64_t local_bytes = 0;
  uint32_t max_threads = 1024;  // by __launch_bounds__
  uint32_t target = 0;          // the PTX's architecture, such as 75
};

class Kernel {
 public:
  virtual ~Kernel() = default;
  virtual const KernelFacts& facts() const = 0;
};

struct ProgramVariable {
  std::string name;
  MemoryKind kind = MemoryKind::kGlobalVariable;  // or kConstantVariable, or kManaged
  Range range;
};

// The modules of one fatbinary, linked by name, with their variables allocated and initialised.
class Program {
 public:
  virtual ~Program() = default;  // frees the variables
  virtual Kernel* FindKernel(std::string_view name) = 0;
  virtual std::span<const ProgramVariable> variables() const = 0;
};

enum class Outcome : uint8_t {
  kDone,
  kIllegalAddress,
  kMisalignedAddress,
  kAssert,
  kTrap,
  kStackOverflow,
  kDeadlock,
  kBudget,
  kUnsupported,  // the engine has reported the gap
};

// The bytes of managed, pinned and registered memory that a kernel touched, sorted and merged.
struct Footprint {
  std::vector<Range> read, written;
};

struct RunResult {
  Outcome outcome = Outcome::kDone;
  Footprint footprint;
};

struct EngineLimits {
  uint64_t heap_bytes = 8 << 20;
  uint64_t stack_bytes = 1024;
};

// Faults go to the observer before Run returns; gaps and progress go to the sink; printf goes to
// stdout. The caller runs one kernel at a time.
class Engine {
 public:
  static std::unique_ptr<Engine> Create(const Options& options, DeviceMemory& memory,
                                        StackDepot& stacks, DeviceObserver& observer,
                                        GapSink& sink);
  virtual ~Engine() = default;

  // Kernels are decoded at their first launch, so what is unsupported but never runs is no gap.
  // `binary` names the executable or library in device frames.
  virtual absl::StatusOr<std::unique_ptr<Program>> Load(std::vector<ptx::Module> modules,
                                                        std::string_view binary) = 0;

  // The configuration is valid. `parameters` is laid out as the kernel's facts say.
  virtual RunResult Run(Kernel& kernel, const Launch& launch, std::span<const std::byte> parameters,
                        bool cooperative) = 0;

  // Whether the running kernel does nothing but poll memory that the host can write. Thread-safe.
  virtual bool WaitsForHost() const = 0;

  virtual EngineLimits& limits() = 0;
  // Frees the device heap, as cudaDeviceReset does.
  virtual void Reset() = 0;
};

}  // namespace cudacheck::engine
