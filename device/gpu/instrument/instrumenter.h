// Turns an excerpt of a program into PTX that checks its own accesses.
#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "device/gpu/instrument/layout.h"
#include "device/gpu/instrument/program.h"
#include "ptx/flat_function.h"
#include "ptx/instructions.h"

namespace cudacheck::gpu {

struct SourceFunction {
  const ptx::Module* module = nullptr;
  ptx::FlatFunction flat;
};

struct Place {
  const SourceFunction* function = nullptr;
  size_t statement = 0;
};

struct AccessSite {
  Place place;
  ptx::MemoryAccess access;
  bool once_per_thread = false;
};

// A word of a kernel's arguments that it may follow as a pointer.
struct PointerArgument {
  uint32_t parameter = 0, offset = 0;
  uint32_t alignment = 1;  // that the inline checks take for granted
};

// It has the original's name and parameters, and one more: see LaunchWord.
struct CheckedKernel {
  std::string name;
  size_t parameter_count = 0;  // of the original
  std::vector<PointerArgument> pointers;
};

struct NamedObject {
  const ptx::Variable* variable = nullptr;
  bool linked = false;
};

struct CheckCounts {
  uint32_t accesses = 0;
  uint32_t proved = 0;         // accesses that need no check
  uint32_t inline_checks = 0;  // what is left of the others after merging
  uint32_t hoisted_loops = 0;
};

// It points into the Program, which must outlive it.
struct InstrumentedModule {
  Excerpt excerpt;  // the links array has the addresses of excerpt.linked
  std::string ptx;
  std::vector<CheckedKernel> kernels;
  std::deque<SourceFunction> functions;
  std::vector<AccessSite> sites;
  std::vector<NamedObject> objects;
  // A FaultRecord's `calls` holds indices + 1 into this, of `call_bits` bits each. A chain starts
  // with its kernel.
  std::vector<Place> calls;
  int call_bits = 1;
  bool needs_table = false;  // it looks pointers up in the table of allocations
  // It reports as threads end, and must only be given arguments that CanDefer allows.
  bool defers = false;
  CheckCounts counts;
};

// The variable in the PTX that holds the new initial value of a reseeded one.
std::string SeedName(const std::string& variable);

// The most registers that let as many threads run at once as `registers` do. Within it, every
// launch that fitted still fits, and blocks that wait for each other are still all resident.
uint32_t RegisterBudget(uint32_t registers);

// Whether a deferring kernel can judge accesses through an argument with these bounds.
bool CanDefer(const ObjectBounds& argument);

struct InstrumentOptions {
  absl::flat_hash_map<std::string, uint32_t> registers;  // that the original kernels use, by name
  bool may_defer = true;
};

absl::StatusOr<InstrumentedModule> Instrument(const Program& program, Excerpt excerpt,
                                              const InstrumentOptions& options);

}  // namespace cudacheck::gpu
