// A kernel and the functions that it calls, decoded. A launch changes only what is mutable.
#pragma once

#include <atomic>
#include <cstdint>
#include <deque>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "engine/code/op.h"
#include "engine/code/program.h"
#include "operations/gap.h"
#include "ptx/module.h"

namespace cudacheck::engine {

// Parameters, arguments and local variables all lie in a thread's stack frame.
struct FrameRange {
  uint32_t offset = 0, size = 0;
};

// A function that the engine itself provides, such as vprintf.
using SystemCall = void (*)(Warp& warp, const Op& op);

// What a function does with the result of one of its calls.
enum class ResultUse : uint8_t { kNone, kReturned, kUsed };

struct DeviceCall {
  const FunctionCode* callee = nullptr;
  SystemCall system = nullptr;
  std::vector<FrameRange> arguments, results;
  ResultUse result_use = ResultUse::kNone;
};

// A value in Bank::kFrame, and the first and last OpInfo::position at which it may be live.
struct FrameValue {
  Slot slot;
  uint32_t first = 0, last = 0;
  bool outlasts_block = false;  // the prologue gives it
};

struct FunctionCode {
  const ptx::Module* module = nullptr;
  const ptx::Function* source = nullptr;
  // Ordered so that lanes which part ways meet again if the lowest op always runs first.
  std::vector<Op> ops;
  std::vector<OpInfo> infos;
  std::deque<DeviceCall> calls;
  std::vector<FrameValue> frame_values;
  std::vector<FrameRange> parameters, results;
  std::vector<FrameRange> variables;  // the local ones that start unwritten
  uint32_t register_bytes = 0, local_bytes = 0;
  uint32_t prologue_ops = 0;      // the first ones, which give a warp the same in every block
  bool owned_by_library = false;  // Thrust, CUB or cooperative groups define it
};

// A value that is the same for all threads of a launch, and so lies in Bank::kLaunch.
struct LaunchInput {
  enum class Kind : uint8_t {
    kParameter,
    kBlockSize,
    kGridSize,
    kClusterSize,
    kClusterBlocks,
    kHasCluster,
    kDynamicShared,
    kWorkspace,
    kTag
  };
  Kind kind = Kind::kParameter;
  Width width = Width::k32;
  bool is_signed = false;
  uint8_t bytes = 0;    // kParameter
  uint32_t index = 0;   // by kind: a byte offset, an axis, a 32-bit half, or an entry of root_sets
  uint32_t offset = 0;  // in the bank

  bool operator==(const LaunchInput&) const = default;
};

// A pointer that is the same for a whole launch.
struct PointerRoot {
  Address variable = 0;  // if 0, the parameter at `offset`
  uint32_t offset = 0;
  uint8_t uses = 0;  // a bit for each AccessKind that is made through it
};

// Where in a root's object a kernel loads pointers from.
struct PointerTable {
  uint32_t root = 0;
  std::optional<int64_t> field;  // its distance from the root; empty for anywhere in the object
  uint8_t uses = 0;              // a bit for each AccessKind that is made through those pointers
};

struct SharedVariable {
  std::string name;
  uint32_t size = 0;
  bool is_reserved = false;       // the system's own, which counts as written from the start
  bool owned_by_library = false;  // Thrust, CUB or cooperative groups declare it
};

// Whether all of a kernel's stores outside shared memory write one constant, at one size.
class StoredConstant {
 public:
  // `constant` is empty for a store of anything else.
  void Add(std::optional<uint64_t> constant, uint32_t bytes) {
    has_others_ |= !constant || (bytes_ != 0 && (bytes_ != bytes || value_ != *constant));
    value_ = constant.value_or(0);
    bytes_ = bytes;
  }
  bool is_only_one() const { return bytes_ != 0 && !has_others_; }

 private:
  uint64_t value_ = 0;
  uint32_t bytes_ = 0;
  bool has_others_ = false;
};

struct KernelCode {
  const FunctionCode& entry() const { return functions.front(); }

  Program* program = nullptr;
  uint64_t serial = 0;
  KernelFacts facts;
  std::deque<FunctionCode> functions;
  absl::flat_hash_map<Address, const FunctionCode*> functions_by_address;
  std::vector<Gap> gaps;  // what the ops that cannot run report

  std::vector<Row<uint32_t>> constants;
  absl::flat_hash_map<std::string, std::unique_ptr<MatrixPlan>> matrix_plans;  // by instruction
  std::vector<LaunchInput> inputs;
  uint32_t launch_bytes = 0, scratch_bytes = 0, parameter_bytes = 0;
  std::vector<SharedVariable> shared{1};  // by slot

  std::vector<PointerRoot> roots;
  std::vector<PointerTable> tables;
  std::vector<std::vector<uint32_t>> root_sets;  // the roots that were added up to a pointer
  uint8_t unrooted_uses = 0;                     // through pointers that may lead anywhere
  uint8_t untraced_uses = 0;                     // those of them that no table accounts for
  uint8_t first_shared_uses = kAnyUses;  // before the first barrier; see OpInfo::shared_uses
  bool releases = false;                 // whether it has a fence or an access that does
  bool polls = false;                    // whether a thread might wait for another block
  bool calls_runtime = false;            // the runtime API, or free
  bool waits = false;                    // whether an access has AccessInfo::waits
  bool owned_by_library = false;         // Thrust or CUB define it
  bool hides_threads = false;            // its author wrote what a block does, as in Triton
  bool copies_asynchronously = false;    // whether an access has a Completion
  bool has_partial_barriers = false;     // see BarrierKind
  bool maps_shared = false;              // see ptx::MayMapSharedMemory
  bool uses_cluster = false;             // that, or the cluster's barrier
  StoredConstant stored_constant;
  std::vector<const Op*> sites;                        // the ops that access memory
  mutable std::atomic<int64_t> next_note_seconds = 2;  // see Progress
};

}  // namespace cudacheck::engine
