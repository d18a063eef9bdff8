// The instructions of a kernel that decide where its threads reach global memory.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "ptx/module.h"

namespace cudacheck::engine::ownership {

enum class Action : uint8_t {
  // These give an integer. kForget gives any, and kLoad any of its type.
  kForget,
  kLoad,
  kParameter,
  kCopy,
  kConvert,
  kSelect,
  kAdd,
  kSubtract,
  kNegate,
  kMultiply,
  kMultiplyAdd,
  kDivide,
  kRemainder,
  kShiftLeft,
  kShiftRight,
  kAnd,
  kOr,
  kNot,
  kMin,
  kMax,
  // These give a predicate.
  kForgetPredicate,
  kLess,
  kNoMore,
  kEqual,
  kUnequal,
  kBoth,
  kEither,
  kOpposite,
  // These give nothing. kReach is an access whose bytes are not known.
  kRead,
  kWrite,
  kReach,
  kJump,
  kEnd
};

inline bool GivesInteger(Action action) { return action < Action::kForgetPredicate; }
inline bool GivesPredicate(Action action) {
  return !GivesInteger(action) && action < Action::kRead;
}

struct IntegerType {
  uint8_t bits = 64;
  bool is_signed = false;
};

// An operand that is no register.
struct Input {
  enum class Kind : uint8_t { kConstant, kThread, kBlock, kBlockSize, kGridSize, kOther };

  Kind kind = Kind::kOther;
  int64_t value = 0;  // a constant, or an axis
};

struct Step {
  static constexpr int32_t kNone = INT32_MAX;

  Action action = Action::kEnd;
  IntegerType from, to;  // of the first source, and of the result
  // Integer registers and predicates are numbered apart. An input is the complement of its number.
  int32_t result = kNone, guard = kNone;
  std::array<int32_t, 3> sources{kNone, kNone, kNone};
  bool is_guard_negated = false;
  int64_t offset = 0;  // that an access or kParameter adds to its address; the step of a kJump
  uint32_t bytes = 0;  // of an access
};

// A parameter's address is its offset. Loops are contiguous, and only they jump backwards.
struct AddressSlice {
  using ParameterOffsets = absl::flat_hash_map<std::string, uint32_t>;

  // Empty if the kernel goes or reaches somewhere in a way that steps cannot express. It must be
  // linked, and such that the engine can run all of it. Its callees are not looked at.
  static std::optional<AddressSlice> Of(const ptx::Function& kernel,
                                        const ParameterOffsets& parameters);

  std::vector<Step> steps;
  std::vector<Input> inputs;
  uint32_t integers = 0, predicates = 0;
  bool has_loops = false;
};

bool MayReachGlobalMemory(const ptx::Instruction& instruction);

}  // namespace cudacheck::engine::ownership
