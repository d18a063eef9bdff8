// shfl, vote, match, redux and bar.warp. Lanes put their operands into the warp's exchange rows,
// wait for their partners, who may be at another op, and then take their results from there.
#include "engine/instructions/collective.h"

#include <algorithm>
#include <cstddef>

#include "engine/checks/undefined_values.h"
#include "engine/instructions/instructions.h"
#include "engine/instructions/lanewise.h"
#include "engine/run/block.h"
#include "engine/run/launch_state.h"

namespace cudacheck::engine {
namespace {

// In Mode::variant. Mode::bits is that of the value.
enum Collective : uint8_t {
  kMeet,
  kShuffle,
  kAll,
  kAny,
  kUniform,
  kBallot,
  kMatchAny,
  kMatchAll,
  kSum,
  kMin,
  kMax,
  kAnd,
  kOr,
  kXor,
};

uint64_t ValueOf(const Exchange& exchange, Mode mode, int lane) {
  return mode.bits == 64 ? exchange.wide_value[lane] : exchange.value[lane];
}

LaneMask LanesWith(const Exchange& exchange, Mode mode, LaneMask group, uint64_t value) {
  LaneMask lanes = 0;
  for (const int lane : Lanes(group))
    lanes |= LaneMask(ValueOf(exchange, mode, lane) == value) << lane;
  return lanes;
}

uint32_t Reduce(const Exchange& exchange, Mode mode, LaneMask group) {
  const auto number = [&](uint32_t bits) { return int64_t(Extend(bits, 32, mode.is_signed)); };
  int64_t total = number(exchange.value[FirstLane(group)]);
  for (const int lane : Lanes(group & (group - 1))) {
    const int64_t next = number(exchange.value[lane]);
    const int64_t choices[] = {total + next, std::min(total, next), std::max(total, next),
                               total & next, total | next,          total ^ next};
    total = choices[mode.variant - kSum];
  }
  return total;
}

uint32_t CommonResult(const Exchange& exchange, Mode mode, LaneMask group) {
  const auto having = [&](uint64_t value) { return LanesWith(exchange, mode, group, value); };
  switch (mode.variant) {
    case kAll:
      return having(0) == 0;
    case kAny:
      return having(1) != 0;
    case kUniform:
      return having(0) == 0 || having(1) == 0;
    case kBallot:
      return having(1);
    case kMatchAll:
      return having(ValueOf(exchange, mode, FirstLane(group))) == group ? group : 0;
    default:
      return Reduce(exchange, mode, group);
  }
}

void SpreadUndefined(Warp& warp, Mode mode, LaneMask group) {
  Exchange& exchange = warp.exchange;
  const void* values = mode.bits == 64 ? static_cast<void*>(&exchange.wide_value) : &exchange.value;
  Undefined any;
  for (const int lane : Lanes(group)) {
    const Undefined value = UndefinedIn(warp, values, lane);
    if (value)
      any = {mode.variant == kBallot ? any.bits | LaneBit(lane) : kAllLanes,
             {value.taint.origin, 1}};
  }
  // One defined vote may decide.
  if (mode.variant == kAll || mode.variant == kAny) {
    for (const int lane : Lanes(LanesWith(exchange, mode, group, mode.variant == kAny))) {
      if (!UndefinedIn(warp, values, lane)) any = {};
    }
  }
  for (const int lane : Lanes(group)) {
    const int source = mode.variant == kShuffle ? exchange.source_lane[lane] % kLanes : lane;
    const bool from_one = mode.variant == kShuffle || mode.variant == kMatchAny;
    SetUndefined(warp, &exchange.result, lane,
                 !from_one                ? any
                 : HasLane(group, source) ? UndefinedIn(warp, values, source)
                                          : Undefined{});
  }
}

// A shuffle's result is undefined where the mask is wrong about either lane. One that is rightly
// left out gives 0: NVIDIA's own reductions over a part of a warp count on that.
void UndefineStrays(Warp& warp, const Op& op, const Activation* activation, LaneMask group) {
  Exchange& exchange = warp.exchange;
  const LaneMask strays = group ^ exchange.members[FirstLane(group)];
  if (strays == 0 || !warp.launch->options.detect_uninitialized) return;
  Taint taint;
  for (const int lane : Lanes(group)) {
    if (!HasLane(strays, lane) && !HasLane(strays, exchange.source_lane[lane] % kLanes)) continue;
    if (!taint) taint = warp.block->faults.TaintOfShuffle(ChainOf(op, activation));
    if (taint) SetUndefined(warp, &exchange.result, lane, {LowBits(32), taint});
  }
}

void Complete(Warp& warp, const Op& op, const Activation* activation, LaneMask group) {
  const Mode mode = op.mode;
  warp.block->SynchroniseLanes(warp, group);
  if (mode.variant == kMeet) return;
  Exchange& exchange = warp.exchange;
  if (mode.variant == kShuffle) {
    for (const int lane : Lanes(group)) {
      const int source = exchange.source_lane[lane] % kLanes;
      exchange.result[lane] = HasLane(group, source) ? exchange.value[source] : 0;
    }
  } else if (mode.variant == kMatchAny) {
    for (const int lane : Lanes(group)) {
      exchange.result[lane] = LanesWith(exchange, mode, group, ValueOf(exchange, mode, lane));
    }
  } else {
    const uint32_t result = CommonResult(exchange, mode, group);
    for (const int lane : Lanes(group)) exchange.result[lane] = result;
  }
  if (warp.tainted) SpreadUndefined(warp, mode, group);
  if (mode.variant == kShuffle) UndefineStrays(warp, op, activation, group);
}

// The lanes among `candidates` that name the same partners as the first.
LaneMask SameMembers(const Warp& warp, LaneMask candidates) {
  const uint32_t members = warp.exchange.members[FirstLane(candidates)];
  LaneMask same = 0;
  for (int lane = 0; lane < kLanes; ++lane)
    same |= -LaneMask(warp.exchange.members[lane] == members) & kLaneBits[lane];
  return same & candidates;
}

LaneMask Missing(const Warp& warp, LaneMask group) {
  return warp.exchange.members[FirstLane(group)] & warp.live & ~group;
}

// Lanes that call __syncwarp with a mask that leaves them out.
void ReportStrangers(Warp& warp, const Op& op) {
  LaneMask strangers = 0;
  for (int lane = 0; lane < kLanes; ++lane)
    strangers |= ~warp.exchange.members[lane] & kLaneBits[lane];
  if ((strangers &= warp.active) == 0) return;
  warp.launch->faults.Note(warp, op, strangers, FaultKind::kBarrier, [](FaultRecord& record) {
    record.fault = BarrierDivergence{BarrierDivergence::Kind::kMaskOmitsCaller};
  });
}

const Op* Meet(Warp& warp, const Op* op) {
  if (op->mode.variant == kMeet) ReportStrangers(warp, *op);
  for (LaneMask left = warp.active; left != 0; left &= ~SameMembers(warp, left)) {
    if ((Missing(warp, SameMembers(warp, left)) & ~warp.active) == 0) continue;
    warp.Suspend(Wait::kWarp);
    return op + 1;
  }
  for (LaneMask left = warp.active, group = 0; left != 0; left &= ~group) {
    Complete(warp, *op, warp.activation, group = SameMembers(warp, left));
  }
  return op + 1;
}

const Op* ActiveMask(Warp& warp, const Op* op) {
  for (const int lane : Lanes(warp.active)) warp.At<uint32_t>(op->slots[0])[lane] = warp.active;
  return op + 1;
}

// The lane to read, plus 32 if the one asked for was out of range.
template <int kMode>  // up, down, bfly, idx
uint32_t SourceLane(int32_t lane, int32_t distance, int32_t bounds) {
  const int32_t b = distance & 31, segment = bounds >> 8 & 31;
  const int32_t first = lane & segment, last = first | (bounds & 31 & ~segment);
  const int32_t wanted = kMode == 0   ? lane - b
                         : kMode == 1 ? lane + b
                         : kMode == 2 ? lane ^ b
                                      : first | (b & ~segment);
  return (kMode == 0 ? wanted >= last : wanted <= last) ? wanted : lane + kLanes;
}
bool InRange(uint32_t source_lane) { return source_lane < kLanes; }
bool NotZero(uint32_t value) { return value != 0; }

Value ExchangeRow(Builder& b, size_t offset, Width width = Width::k32) {
  return b.Fixed({Bank::kExchange, uint32_t(offset)}, width);
}

// The forms without .sync take the lanes that happen to be active.
Value Members(Builder& b, size_t index) {
  if (b.Take("sync")) return b.Source(index, Type::kB32);
  return b.Compute(ActiveMask, Spread::kDefines, Width::k32, {});
}

// Gives the row of results.
Value EmitMeeting(Builder& b, Mode mode, Value value, Value members) {
  if (value != Value::kNone) {
    b.Copy(mode.bits == 64 ? ExchangeRow(b, offsetof(Exchange, wide_value), Width::k64)
                           : ExchangeRow(b, offsetof(Exchange, value)),
           value);
  }
  b.Copy(ExchangeRow(b, offsetof(Exchange, members)), members);
  b.EmitEffect(Vectorised<Meet>(), {}, Flow::kPause).op.mode = mode;
  return ExchangeRow(b, offsetof(Exchange, result));
}

// Writes `d` or `d|p`, where p is test(tested).
void EmitResults(Builder& b, Value result, Handler test, Value tested) {
  const ptx::Operand& target = b.operand(0);
  const bool is_pair = target.parts.size() == 2;
  if (is_pair) b.Emit(test, Spread::kCompute, b.Result(target.parts[1], Type::kPred), {tested});
  b.Copy(b.Result(is_pair ? target.parts[0] : target, Type::kB32), result);
}

}  // namespace

bool CompleteCollectives(Warp& warp, bool or_else_all) {
  std::array<const Path*, kLanes> path_of{};
  std::array<LaneMask, kXor + 1> waiting{};
  for (const Path& path : warp.paths()) {
    if (path.wait != Wait::kWarp) continue;
    waiting[path.next[-1].mode.variant] |= path.lanes;
    for (const int lane : Lanes(path.lanes)) path_of[lane] = &path;
  }
  LaneMask released = 0;
  for (const bool forced : {false, true}) {
    if (forced && (released != 0 || !or_else_all)) break;
    for (LaneMask left : waiting) {
      for (LaneMask group = 0; left != 0; left &= ~group) {
        group = SameMembers(warp, left);
        const LaneMask missing = Missing(warp, group);
        if (missing != 0 && !forced) continue;
        const Path& path = *path_of[FirstLane(group)];
        if (missing != 0) {
          warp.activation = path.activation;
          warp.launch->faults.Note(
              warp, path.next[-1], group, FaultKind::kBarrier, [&](FaultRecord& record) {
                record.fault = BarrierDivergence{.other_threads = uint64_t(std::popcount(missing))};
                for (const Path& other : warp.paths()) {
                  if (HasLane(other.lanes, FirstLane(missing)))
                    record.other = ChainOf(other.next[-1], other.activation);
                }
              });
        }
        Complete(warp, path.next[-1], path.activation, group);
        released |= group;
      }
    }
  }
  warp.Release(Wait::kWarp, released);
  return released != 0;
}

void LowerShuffle(Builder& b) {
  const Handler modes[] = {Lanewise<SourceLane<0>>(), Lanewise<SourceLane<1>>(),
                           Lanewise<SourceLane<2>>(), Lanewise<SourceLane<3>>()};
  const int mode = b.TakeOneOf({"up", "down", "bfly", "idx"});
  const Type type = b.TakeType();
  if (mode < 0 || BitsOf(type) != 32) return b.Refuse();
  const Value source = ExchangeRow(b, offsetof(Exchange, source_lane));
  b.Emit(modes[mode], Spread::kCompute, source,
         {SpecialRegister(b, "%laneid"), b.Source(2, type), b.Source(3, type)});
  const Value result =
      EmitMeeting(b, {.bits = 32, .variant = kShuffle}, b.Source(1, type), Members(b, 4));
  EmitResults(b, result, Lanewise<InRange>(), source);
}

void LowerVote(Builder& b) {
  const int kind = b.TakeOneOf({"all", "any", "uni", "ballot"});
  if (kind < 0) return b.Refuse();
  const Type type = b.TakeType();
  const Value vote = b.Temporary(Width::k32);
  EmitSelect(b, vote, b.Constant(1), b.Constant(0), b.Source(1, Type::kPred));
  const Value result =
      EmitMeeting(b, {.bits = 32, .variant = uint8_t(kAll + kind)}, vote, Members(b, 2));
  if (type != Type::kPred) return b.Copy(b.Result(0, Type::kB32), result);
  b.Emit(Lanewise<NotZero>(), Spread::kCompute, b.Result(0, type), {result});
}

void LowerMatch(Builder& b) {
  const uint8_t kind = b.TakeOneOf({"any", "all"}) == 1 ? kMatchAll : kMatchAny;
  const Type type = b.TakeType();
  const Value result = EmitMeeting(b, {.bits = uint8_t(BitsOf(type)), .variant = kind},
                                   b.Source(1, type), Members(b, 2));
  EmitResults(b, result, Lanewise<NotZero>(), result);
}

void LowerRedux(Builder& b) {
  const int operation = b.TakeOneOf({"add", "min", "max", "and", "or", "xor"});
  const Type type = b.TakeType();
  if (operation < 0 || IsFloat(type) || BitsOf(type) != 32) return b.Refuse();
  Mode mode = ModeOf(type);
  mode.variant = kSum + operation;
  const Value result = EmitMeeting(b, mode, b.Source(1, type), Members(b, 2));
  b.Copy(b.Result(0, type), result);
}

void LowerActiveMask(Builder& b) {
  b.TakeType();
  b.Emit(ActiveMask, Spread::kDefines, b.Result(0, Type::kB32));
}

void LowerWarpBarrier(Builder& b) {
  EmitMeeting(b, {.variant = kMeet}, Value::kNone, Members(b, 0));
}

}  // namespace cudacheck::engine
