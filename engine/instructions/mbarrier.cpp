// mbarrier, which cuda::barrier and cuda::pipeline use from sm_80 on, as atomics on its 64 bits:
// the phase at the top, the expected count from bit 32, and the pending count below.
#include "engine/instructions/instructions.h"

namespace cudacheck::engine {
namespace {

constexpr uint64_t kPhase = uint64_t{1} << 63, kCount = LowBits(20);

uint64_t Initial(const LaneOperands& in) { return (in.a & kCount) << 32 | (in.a & kCount); }
uint64_t Unchanged(const LaneOperands& in) { return in.a; }
uint64_t PendingCount(const LaneOperands& in) { return in.a & kCount; }
uint64_t HasPassed(const LaneOperands& in) { return ((in.a ^ in.b) & kPhase) != 0; }
uint64_t HasPassedParity(const LaneOperands& in) { return in.a >> 63 != (in.b & 1); }

// b threads arrive, and c of them leave for good.
uint64_t Arrive(const LaneOperands& in) {
  const uint64_t expected = ((in.a >> 32) - in.c) & kCount, pending = (in.a - in.b) & kCount;
  return ((pending == 0 ? ~in.a : in.a) & kPhase) | expected << 32 |
         (pending == 0 ? expected : pending);
}

}  // namespace

void LowerMbarrier(Builder& b) {
  TakeOrdering(b);
  b.TakeType();
  const auto space = b.TakeSpace();
  const auto locate = [&](size_t index) { return b.Locate(b.operand(index), space, 8); };
  const Value old = b.Temporary(Width::k64), zero = b.Constant(0, Width::k64),
              one = b.Constant(1, Width::k64);
  if (b.opcode() == "cp") {
    // The copies are done already, so an arrival that first raises the count changes nothing.
    b.Take("arrive");
    if (b.Take("noinc")) EmitAtomic(b, locate(0), Type::kB64, Arrive, {old, one, zero});
  } else if (b.Take("init")) {
    b.EmitPerLane(Initial, {}, old, {b.Source(1, Type::kU32)});
    EmitStore(b, locate(0), Type::kB64, {&old, 1});
  } else if (b.Take("pending_count")) {
    b.EmitPerLane(PendingCount, {}, b.Result(0, Type::kU32), {b.Source(1, Type::kB64)});
  } else if (const int drops = b.TakeOneOf({"arrive", "arrive_drop"}); drops >= 0) {
    b.Take("noComplete");
    const Value count = b.operand_count() > 2 ? b.Source(2, Type::kU64) : one;
    EmitAtomic(b, locate(1), Type::kB64, Arrive, {old, count, drops == 1 ? count : zero});
    b.Copy(b.Result(0, Type::kB64), old);
  } else if (b.TakeOneOf({"test_wait", "try_wait"}) >= 0) {
    EmitAtomic(b, locate(1), Type::kB64, Unchanged, {old, zero, zero});
    b.EmitPerLane(b.Take("parity") ? HasPassedParity : HasPassed, {}, b.Result(0, Type::kPred),
                  {old, b.Source(2, Type::kB64)});
  } else if (!b.Take("inval")) {
    b.Refuse();
  }
}

}  // namespace cudacheck::engine
