#include "engine/decode/basic_ops.h"

#include "engine/decode/stack_frame.h"
#include "engine/run/lanewise.h"
#include "engine/run/launch_state.h"

namespace cudacheck::engine {
namespace {

// Only a jump backwards spends fuel, since a warp can run for long only in a loop.
const Op* Jump(Warp& warp, const Op* op) {
  if (op->immediate != 0) warp.SpendFuel(*op, op->immediate);
  return op->target;
}

template <bool kNegated>
const Op* BranchIf(Warp& warp, const Op* op) {
  const LaneMask predicate = warp.Predicate(op->slots[0]);
  const LaneMask taken = warp.active() & (kNegated ? ~predicate : predicate);
  if (taken == 0) return op + 1;
  if (taken != warp.active()) {
    if (op->target > op) {
      warp.Split(taken, op->target);
      return op + 1;
    }
    warp.Split(warp.active() & ~taken, op + 1);
  }
  return Jump(warp, op);
}

const Op* Exit(Warp& warp, const Op* op) {
  warp.Exit(warp.active());
  return op;
}

const Op* Unsupported(Warp& warp, const Op* op) {
  warp.launch->faults.Unsupported({warp, *op}, warp.launch->code.gaps[op->immediate]);
  return op;
}

const Op* Return(Warp& warp, const Op*) {
  const Activation& callee = *warp.activation();
  CopyFrameRanges(warp, callee.call->call->results, callee.caller->local_base, callee.code->results,
                  callee.local_base);
  warp.PopCall();
  return callee.call + 1;
}

template <typename To, typename From, typename Stored = From>
To Convert(Stored value) {
  return From(value);
}

Handler CopyHandler(Width width) {
  if (width == Width::kPredicate) return CopyPredicate;
  return Lanewise<Convert<uint32_t, uint32_t>, Convert<uint64_t, uint64_t>>(width);
}

const Op* NegatePredicate(Warp& warp, const Op* op) {
  warp.SetPredicate(op->slots[0], ~warp.Predicate(op->slots[1]));
  return op + 1;
}

void Widen(const Warp& warp, const Op& op, int slot, Row<uint64_t>& to) {
  const Width width = op.info->widths[slot];
  if (width == Width::k32) {
    std::copy_n(warp.At<uint32_t>(op.slots[slot]), kLanes, to.begin());
  } else if (width == Width::k64) {
    to = *warp.At<Row<uint64_t>>(op.slots[slot]);
  } else if (width == Width::kPredicate) {
    for (int lane = 0; lane < kLanes; ++lane) to[lane] = warp.Get(op, slot, lane);
  } else {
#pragma GCC unroll 32  // as a loop it becomes a string instruction, which is slow to start
    for (int lane = 0; lane < kLanes; ++lane) to[lane] = 0;
  }
}

}  // namespace

const Op* CopyPredicate(Warp& warp, const Op* op) {
  warp.SetPredicate(op->slots[0], warp.Predicate(op->slots[1]));
  return op + 1;
}

const Op* RunPerLane(Warp& warp, const Op* op) {
  std::array<Row<uint64_t>, 5> rows;  // the result and the sources
  for (int slot = 1; slot < 5; ++slot) Widen(warp, *op, slot, rows[slot]);
  LaneOperands in{.mode = op->mode};
  for (const int lane : Lanes(warp.active())) {
    in.a = rows[1][lane];
    in.b = rows[2][lane];
    in.c = rows[3][lane];
    in.d = rows[4][lane];
    rows[0][lane] = op->function(in);
  }
  if (op->info->widths[0] == Width::k32) {
    uint32_t* const result = warp.At<uint32_t>(op->slots[0]);
    for (const int lane : Lanes(warp.active())) result[lane] = rows[0][lane];
  } else {
    for (const int lane : Lanes(warp.active())) warp.Set(*op, 0, lane, rows[0][lane]);
  }
  return op + 1;
}

void Builder::Branch(uint32_t label, Value predicate, bool negated) {
  if (predicate != Value::kNone) {
    VirtualOp& branch =
        EmitEffect(negated ? BranchIf<true> : BranchIf<false>, {predicate}, Flow::kBranch);
    branch.info.spread = Spread::kBranch;
    branch.label = label;
    label = NewBlock();
  }
  EmitEffect(Jump, {}, Flow::kJump).label = label;
  Continue(predicate != Value::kNone ? label : NewBlock());
}

void Builder::EmitGap() {
  EmitEffect(Unsupported, {}, Flow::kEnd).op.immediate = kernel().gaps.size();
  kernel().gaps.push_back(
      {"the CPU device does not support " + refusal_.value_or(""), std::string(kRunOnGpu)});
}

VirtualOp& Builder::EmitPerLane(LaneFunction function, Mode mode, Value result,
                                std::initializer_list<Value> sources, Spread spread) {
  VirtualOp& instruction = Emit(RunPerLane, spread, result, sources);
  instruction.op.function = function;
  instruction.op.mode = mode;
  return instruction;
}

void Builder::Copy(Value to, Value from) {
  if (to == from) return;
  VirtualOp& copy = Emit(CopyHandler(body_[to].width), Spread::kMove, to, {from});
  copy.is_copy = true;
  if (body_[to].width == Width::k64) copy.derivation = Derivation::kCopy;
}

void LowerReturn(Builder& b) {
  if (b.function().source->is_kernel) return LowerExit(b);
  b.EmitEffect(Return, {}, Flow::kEnd).info.effect = Effect::kReturn;
}

void LowerExit(Builder& b) { b.EmitEffect(Exit, {}, Flow::kEnd); }

void EmitResize(Builder& b, Value to, Value from, Type type) {
  const Width width = b.body()[to].width;
  const bool is_signed = IsSigned(type);
  if (width == Width::kPredicate || b.body()[from].width == Width::kPredicate) return b.Refuse();
  if (const std::optional<uint64_t> constant = b.body()[from].constant) {
    return b.Copy(to, b.Constant(Extend(*constant, std::min(BitsOf(type), 64u), is_signed), width));
  }
  if (b.body()[from].width == Width::k64) {
    if (width == Width::k64 && BitsOf(type) == 64) return b.Copy(to, from);
    from = b.Compute(Lanewise<Convert<uint32_t, uint64_t>>(), Spread::kMove, Width::k32, {from});
  }
  if (BitsOf(type) < 32) {
    const Handler extend = BitsOf(type) == 8 ? is_signed
                                                   ? Lanewise<Convert<int32_t, int8_t, uint32_t>>()
                                                   : Lanewise<Convert<int32_t, uint8_t, uint32_t>>()
                           : is_signed ? Lanewise<Convert<int32_t, int16_t, uint32_t>>()
                                             : Lanewise<Convert<int32_t, uint16_t, uint32_t>>();
    from = b.Compute(extend, Spread::kMove, Width::k32, {from});
  }
  if (width == Width::k32) return b.Copy(to, from);
  b.Emit(
       is_signed ? Lanewise<Convert<int64_t, int32_t>>() : Lanewise<Convert<uint64_t, uint32_t>>(),
       Spread::kMove, to, {from})
      .scaling = {0, is_signed};
}

Value EmitNegation(Builder& b, Value predicate) {
  if (b.body()[predicate].width != Width::kPredicate) b.Refuse();
  return b.Compute(NegatePredicate, Spread::kXor, Width::kPredicate, {predicate});
}

}  // namespace cudacheck::engine
