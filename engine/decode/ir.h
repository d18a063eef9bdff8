// A function between PTX and ops: ops whose operands are still values, not slots.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <vector>

#include "engine/code/kernel_code.h"
#include "ptx/ancestry.h"

namespace cudacheck::engine {

// An index into Body::values.
enum class Value : uint32_t { kNone = 0 };

struct ValueInfo {
  Width width = Width::kNone;
  std::optional<Slot> fixed;  // else a register that needs a slot
  std::optional<uint64_t> constant;
  std::optional<uint32_t> root;  // its index in KernelCode::roots, if it is one
  bool is_window = false;        // an address of shared, local or parameter memory
  uint32_t definitions = 0;      // if it is 1, that definition comes before every use
  uint32_t uses = 0;

  bool read_only() const { return fixed && fixed->bank() < Bank::kExchange; }
};

using ptx::Derivation;

enum class Flow : uint8_t { kNext, kPause, kBranch, kJump, kEnd };  // kPause: other lanes may run

enum class FrameAccess : uint8_t { kNone, kLoad, kStore };  // at op.immediate

struct Instruction {
  Op op;
  OpInfo info;
  std::array<Value, kSlots> values{};
  Flow flow = Flow::kNext;
  Derivation derivation = Derivation::kNone;
  bool pure = true;      // can be dropped if its results are unused
  bool is_copy = false;  // values[0] = values[1]
  uint32_t label = 0;  // kBranch, kJump: the target
  FrameRange array;    // of Derivation::kLocalArray
  FrameAccess frame_access = FrameAccess::kNone;
  DeviceCall* call = nullptr;

  bool IsAccess() const { return info.spread == Spread::kAccess; }
};

struct BasicBlock {
  std::vector<Instruction> instructions;
  std::vector<uint32_t> predecessors;
  bool in_loop = false;
};

// Labels are indices of blocks. Every block ends in a jump or an end.
struct Body {
  ValueInfo& operator[](Value value) { return values[uint32_t(value)]; }
  Value Add(const ValueInfo& info) {
    values.push_back(info);
    return Value(values.size() - 1);
  }

  template <typename Visit>
  void ForEachInstruction(Visit visit) {
    for (BasicBlock& block : blocks) {
      for (Instruction& instruction : block.instructions) visit(instruction);
    }
  }

  std::vector<ValueInfo> values{1};
  std::vector<BasicBlock> blocks;
};

}  // namespace cudacheck::engine
