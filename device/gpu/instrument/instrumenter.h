// Turns an excerpt of a program into PTX that checks its own accesses.
//
// The model. Each pointer carries the bounds of the object that it was derived from, so an access
// is judged against that object even if it lands in another. Bounds come from three sources: the
// host adds those of a kernel's arguments as a last parameter; a variable's are known here; and a
// pointer that is loaded from memory is looked up in the table of allocations. They reach callees
// as added parameters. Most pointers derive from one root (ptx/provenance.h), whose bounds can be
// had again at each use, so only the others need registers for them.
//
// The steps, for each function of the linked program (ptx/linker.h):
// 1. function_plan finds the pointers whose bounds some access needs, across calls.
// 2. bounds_pass carries those bounds along, and attaches an AccessCheck to each access that the
//    range analysis cannot prove safe.
// 3. check_pass makes two copies of each segment. The fast one is the original, behind a few
//    comparisons that are merged and hoisted out of counted loops (loop_summary). If one fails, the
//    thread runs the slow copy (exact_check), which judges each access, and then rejoins.
//
// The invariants.
// - An inline comparison may fail for a good access, but never passes a bad one. Only the exact
//   check reports, so merging and hoisting can cost time but cannot cause a false alarm.
// - A bad access is left out, and a load that is left out gives 0. Only what other threads wait
//   for goes ahead: the update of an mbarrier, and a store or copy that reports to another block's.
//   All else computes what the original does, with the same rounding.
// - Barriers, warp-wide instructions and the program's calls are never copied, because threads on
//   the fast and on the slow path must still meet at the same one. Around a matrix instruction,
//   the whole warp takes one path instead.
// - A kernel keeps its name and the offsets of its parameters. A function whose address is taken
//   keeps its signature.
// - A kernel's registers are capped, so every launch that fitted the GPU still fits.
// - What cannot be instrumented is refused as a whole, and the caller runs the original.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "device/gpu/instrument/excerpt.h"
#include "device/gpu/instrument/layout.h"
#include "ptx/instructions.h"
#include "ptx/offsets.h"

namespace cudacheck::gpu {

// A statement of the original code.
struct StatementRef {
  const ptx::Symbol* function = nullptr;
  size_t statement = 0;
};

struct AccessSite {
  StatementRef original;
  ptx::MemoryAccess access;
  bool once_per_thread = false;
};

// A word of a kernel's arguments that it may follow as a pointer.
struct PointerArgument {
  uint32_t parameter = 0, offset = 0;
  uint32_t alignment = 1;  // the inline checks assume it, so the host must test it
};

// A kernel with the original's name and parameters, and one more that starts with a LaunchWord.
struct CheckedKernel {
  std::string name;
  size_t parameter_count = 0;  // of the original
  std::vector<PointerArgument> pointers;
};

// A variable that an OriginNote can name.
struct NamedObject {
  const ptx::Variable* variable = nullptr;
  bool linked = false;  // it stays in the original module
};

// How well the checks were optimised. Tests pin these, since speed on a GPU depends on them.
struct CheckCounts {
  uint32_t accesses = 0;
  uint32_t proved = 0;         // accesses that need no check
  uint32_t inline_checks = 0;  // what is left of the others after merging
  uint32_t hoisted_loops = 0;
  size_t statements = 0;  // of the result, which the time to compile it follows
};

// Both find the same faults. The first has only the slow copy of step 3.
enum class Tuning : uint8_t { kFastToCompile, kFastToRun };

// What the launches of a kernel have in common. With it, most accesses to tiles in shared memory
// are proved safe.
struct LaunchShape {
  ptx::Offsets::BlockLimit block = ptx::Offsets::kAnyBlock;
  uint64_t least_dynamic_shared_bytes = 0;

  bool Covers(const LaunchShape& other) const;
};

// It points into the Excerpter, which must outlive it.
struct InstrumentedModule {
  Excerpt excerpt;  // the links array has the addresses of excerpt.linked
  std::string ptx;
  std::vector<CheckedKernel> kernels;
  std::vector<AccessSite> sites;
  std::vector<NamedObject> objects;
  // The kernels and the call sites. A FaultRecord packs its chain of calls into one word, starting
  // with the kernel: each link takes `call_bits` bits, and is one more than its index here.
  std::vector<StatementRef> calls;
  int call_bits = 1;
  bool has_unchecked_accesses = false;  // see ptx::HasUndescribedAccess
  bool needs_table = false;             // it looks pointers up in the table of allocations
  bool has_cache_hints = false;         // those look-ups may say how long the cache keeps the table
  // Its threads keep a fault until they end, and report it then (see ExactCheck). It must only be
  // given arguments that CanDefer allows.
  bool defers = false;
  Tuning tuning = Tuning::kFastToRun;
  LaunchShape shape;  // it must cover every launch
  CheckCounts counts;
};

// The variable in the PTX that holds the new initial value of a reseeded one.
std::string SeedName(const std::string& variable);

// The most registers that let as many threads run at once as `registers` do. Within it, every
// launch that fitted still fits, and blocks that wait for each other are still all resident.
uint32_t RegisterBudget(uint32_t registers);

// Whether a deferring kernel can judge accesses through an argument with these bounds. It cannot
// honour ObjectBounds::kMayBeShifted.
bool CanDefer(const ObjectBounds& argument);

// Why a kernel may exceed RegisterBudget, so that fewer of its threads run at once. Each includes
// those before it.
enum class RegisterRoom : uint8_t {
  kNone,
  kForCalls,   // of the device routines, in a kernel that does not defer and is not short
  kForSpills,  // the program's values did not fit beside the checks
};
// A block of any size still fits with these.
inline constexpr int kRegistersForCalls = 64, kRegistersForSpills = 48;

struct InstrumentOptions {
  // How many registers each original kernel uses, by its name.
  absl::flat_hash_map<std::string, uint32_t> registers;
  bool may_defer = true;
  Tuning tuning = Tuning::kFastToRun;
  LaunchShape shape;  // the result has it only if a proof rests on it
  RegisterRoom room = RegisterRoom::kNone;
  uint32_t architecture = 0;  // of the GPU, such as 90; 0 keeps to what the original's target has
};

absl::StatusOr<InstrumentedModule> Instrument(Excerpt excerpt, const InstrumentOptions& options);

}  // namespace cudacheck::gpu
