// Local variables that live in registers, and may be used before they are written.
//
// Correct code has many such registers, as in `if (leader) x = ...; x = __shfl_sync(mask, x, 0)`.
// To make them undefined from the start would slow all of it down. So each gets a predicate that
// says which lanes have not written it, and copies and selects hand that on. Only a real use in
// such a lane makes the value undefined, and that use is the line which a report names.
//
// The optimiser moves a test that does not change out of its loop, even from behind a guard that
// would never have let it run. So in optimised code a branch on an unwritten register proves a
// mistake only if no run could have given the register a value, as with a sum that is only added
// to.
#include <algorithm>

#include "absl/container/flat_hash_set.h"
#include "engine/decode/basic_ops.h"
#include "engine/decode/builder.h"
#include "engine/decode/passes.h"
#include "engine/run/undefined_accesses.h"
#include "engine/run/warp.h"

namespace cudacheck::engine {
namespace {

// The slots of these two are the register, and its unwritten lanes. The immediate is
// Undefined::may_steer.
const Op* UseRegister(Warp& warp, const Op* op) {
  if (const LaneMask lanes = warp.active() & warp.Predicate(op->slots[1]))
    UndefineRegister(warp, *op, lanes, op->immediate != 0);
  return op + 1;
}

// Lanes that are read from another op, in a shuffle whose partners have parted, count as written.
const Op* ShuffleRegister(Warp& warp, const Op* op) {
  const LaneMask unwritten = warp.active() & warp.Predicate(op->slots[1]);
  LaneMask read = 0;
  for (const int lane : Lanes(unwritten != 0 ? warp.active() : 0))
    read |= LaneBit(warp.exchange.source_lane[lane] % kLanes);
  if ((unwritten & read) != 0) UndefineRegister(warp, *op, unwritten & read, op->immediate != 0);
  return op + 1;
}

const Op* SelectUnwritten(Warp& warp, const Op* op) {
  const LaneMask first = warp.Predicate(op->slots[3]);
  warp.SetPredicate(op->slots[0], (warp.Predicate(op->slots[1]) & first) |
                                      (warp.Predicate(op->slots[2]) & ~first));
  return op + 1;
}

class UnwrittenRegisters {
 public:
  explicit UnwrittenRegisters(Builder& builder)
      : builder_(builder),
        body_(builder.body()),
        flags_(body_.values.size()),
        guardable_(body_.values.size()) {}

  void Run() {
    if (!FindRegisters()) return;
    if (std::ranges::count(builder_.function().module->targets, "debug") == 0) FindGuardable();
    for (BasicBlock& block : body_.blocks) {
      std::vector<VirtualOp> followed;
      settled_.clear();
      builder_.EmitInto(followed, [&] {
        for (const VirtualOp& instruction : block.ops) {
          EmitUses(instruction);
          EmitFlags(instruction);
          followed.push_back(instruction);
        }
      });
      block.ops = std::move(followed);
    }
    RemoveDeadCode(body_);
  }

 private:
  Value& FlagOf(Value value) { return flags_[uint32_t(value)]; }

  // Whether the instruction only hands the slot's value on to another register.
  bool HandsOn(const VirtualOp& instruction, int slot) {
    if (body_[instruction.values[0]].fixed) return false;
    if (instruction.is_copy) return slot == 1;
    return instruction.info.spread == Spread::kSelect && (slot == 1 || slot == 2);
  }

  // Gives a flag to each register that may hold an unwritten value. False if there is none.
  bool FindRegisters() {
    bool any = false;
    for (bool changed = true; std::exchange(changed, false);) {
      body_.ForEachOp([&](const VirtualOp& instruction) {
        const auto inherits = [&](int slot) {
          return HandsOn(instruction, slot) && FlagOf(instruction.values[slot]) != Value::kNone;
        };
        if (FlagOf(instruction.values[0]) != Value::kNone) return;
        if (!instruction.is_placeholder && !inherits(1) && !inherits(2)) return;
        FlagOf(instruction.values[0]) = builder_.Temporary(Width::kPredicate);
        any = changed = true;
      });
    }
    return any;
  }

  // Whether the instruction can give a proper value, if those that are guardable have one.
  bool MayDefine(const VirtualOp& instruction) {
    const auto is_proper = [&](int slot) {
      const Value value = instruction.values[slot];
      return !instruction.info.Reads(slot) || body_[value].fixed || guardable_[uint32_t(value)];
    };
    switch (instruction.info.spread) {
      case Spread::kSelect:
        return is_proper(1) || is_proper(2);
      case Spread::kCompute:
      case Spread::kSum:
      case Spread::kDifference:
      case Spread::kXor:
        return is_proper(1) && is_proper(2) && is_proper(3);
      case Spread::kMultiply:  // a factor may be zero
        return is_proper(3);
      default:
        return !instruction.is_placeholder && (!instruction.is_copy || is_proper(1));
    }
  }

  // Finds the registers that a correct program may use behind a guard: those that have a proper
  // value in some runs, and those that the compiler never writes, for a struct's unwritten fields.
  void FindGuardable() {
    for (bool changed = true; std::exchange(changed, false);) {
      body_.ForEachOp([&](const VirtualOp& instruction) {
        for (const int slot : Lanes(instruction.info.results)) {
          const auto result = uint32_t(instruction.values[slot]);
          if (!guardable_[result] && MayDefine(instruction)) guardable_[result] = changed = true;
        }
      });
    }
    CountUses(body_);
    body_.ForEachOp([&](const VirtualOp& instruction) {
      if (instruction.is_placeholder && body_[instruction.values[0]].definitions == 1)
        guardable_[uint32_t(instruction.values[0])] = true;
    });
  }

  bool MayBeUnwritten(Value value) {
    return FlagOf(value) != Value::kNone && !settled_.contains(value);
  }

  void EmitUses(const VirtualOp& instruction) {
    for (int slot = 0; slot < kSlots; ++slot) {
      const Value value = instruction.values[slot];
      if (!instruction.info.Reads(slot) || !MayBeUnwritten(value) || HandsOn(instruction, slot))
        continue;
      VirtualOp& use = builder_.EmitEffect(
          instruction.feeds_shuffle ? ShuffleRegister : UseRegister, {value, FlagOf(value)});
      use.op.immediate = guardable_[uint32_t(value)];
      use.info.effect = Effect::kNone;
      use.info.statement = instruction.info.statement;
      if (!instruction.feeds_shuffle) settled_.insert(value);
    }
  }

  // They come before the instruction, which may overwrite its own operands.
  void EmitFlags(const VirtualOp& instruction) {
    const std::array<Value, kSlots>& values = instruction.values;
    for (const int slot : Lanes(instruction.info.results)) {
      const Value flag = FlagOf(values[slot]);
      if (flag == Value::kNone) continue;
      const Value otherwise = builder_.Constant(instruction.is_placeholder, Width::kPredicate);
      const auto source = [&](int from) {
        return HandsOn(instruction, from) && MayBeUnwritten(values[from]) ? FlagOf(values[from])
                                                                          : otherwise;
      };
      const Value first = source(1), second = source(2);
      if (HandsOn(instruction, 2)) {
        builder_.Emit(SelectUnwritten, Spread::kDefines, flag, {first, second, values[3]});
      } else {
        builder_.Emit(CopyPredicate, Spread::kDefines, flag, {first});
      }
      if (instruction.is_placeholder || first != otherwise || second != otherwise) {
        settled_.erase(values[slot]);
      } else {
        settled_.insert(values[slot]);
      }
    }
  }

  Builder& builder_;
  Body& body_;
  std::vector<Value> flags_;
  std::vector<bool> guardable_;
  // The registers that the block at hand has written, or already made undefined.
  absl::flat_hash_set<Value> settled_;
};

}  // namespace

void FollowUnwrittenRegisters(Builder& builder) { UnwrittenRegisters(builder).Run(); }

}  // namespace cudacheck::engine
