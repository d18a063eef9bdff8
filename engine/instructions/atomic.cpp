// atom, red and fences.
#include <algorithm>
#include <cmath>

#include "engine/instructions/accessing.h"
#include "engine/instructions/instructions.h"
#include "engine/instructions/small_floats.h"
#include "engine/run/undefined_values.h"
#include "engine/run/worker.h"

namespace cudacheck::engine {
namespace {

// Each takes the old value as `a` and gives the new one.

uint64_t Add(const LaneOperands& in) { return in.a + in.b; }
uint64_t Replace(const LaneOperands& in) { return in.b; }
uint64_t ClearBits(const LaneOperands& in) { return in.a & in.b; }
uint64_t SetBits(const LaneOperands& in) { return in.a | in.b; }
uint64_t CompareAndSwap(const LaneOperands& in) {
  return in.a == (in.b & LowBits(in.mode.bits)) ? in.c : in.a;
}
uint64_t AddHalf(const LaneOperands& in) { return AddHalves(Type(in.mode.variant), in.a, in.b); }

uint64_t AddDouble(const LaneOperands& in) {
  return std::bit_cast<uint64_t>(std::bit_cast<double>(in.a) + std::bit_cast<double>(in.b));
}

// In global memory the hardware flushes subnormal values.
uint64_t AddFloat(const LaneOperands& in) {
  const float plain = std::bit_cast<float>(uint32_t(in.a)) + std::bit_cast<float>(uint32_t(in.b));
  // A subnormal operand is too small to change such a sum.
  if (std::fabs(plain) > 0x1p-90f) return std::bit_cast<uint32_t>(plain);
  const auto flushed = [&](uint32_t bits) { return in.mode.flush ? FlushSingle(bits) : bits; };
  const float sum = std::bit_cast<float>(flushed(in.a)) + std::bit_cast<float>(flushed(in.b));
  return sum == sum ? flushed(std::bit_cast<uint32_t>(sum)) : kSingle.NaN();
}

bool IsLess(uint64_t a, uint64_t b, Mode mode) {
  return mode.is_signed ? SignExtend(a, mode.bits) < SignExtend(b, mode.bits) : a < b;
}

constexpr std::pair<std::string_view, LaneFunction> kOperations[] = {
    {"add", Add},
    {"inc", [](const LaneOperands& in) { return in.a >= in.b ? 0 : in.a + 1; }},
    {"dec", [](const LaneOperands& in) { return in.a == 0 || in.a > in.b ? in.b : in.a - 1; }},
    {"exch", Replace},
    {"cas", CompareAndSwap},
    {"min", [](const LaneOperands& in) { return IsLess(in.b, in.a, in.mode) ? in.b : in.a; }},
    {"max", [](const LaneOperands& in) { return IsLess(in.a, in.b, in.mode) ? in.b : in.a; }},
    {"and", ClearBits},
    {"or", SetBits},
    {"xor", [](const LaneOperands& in) { return in.a ^ in.b; }},
};
constexpr int kAccumulating = 3;  // add, inc and dec, the first rows, build up a sum

AtomicUpdate UpdateOf(const Op& op) {
  if (op.function == Replace) return AtomicUpdate::kReplace;
  if (op.function == CompareAndSwap) return AtomicUpdate::kCompareAndSwap;
  if (op.function == SetBits) return AtomicUpdate::kSetBits;
  return op.function == ClearBits ? AtomicUpdate::kClearBits : AtomicUpdate::kCompute;
}

// Only one host thread works on a block's shared and local memory.
template <typename T>
bool UpdateInPlace(Warp& warp, const Op& op, const AccessGroup& group) {
  Register<T>* results = warp.At<Register<T>>(op.slots[0]);
  const Register<T>* operands = warp.At<Register<T>>(op.slots[1]);
  const Register<T>* others = warp.At<Register<T>>(op.slots[2]);
  LaneOperands in{.mode = op.mode};
  in.mode.flush &= group.space == Space::kGlobal;
  bool changed = false;
  for (const int lane : Lanes(group.lanes)) {
    in.b = operands[lane];
    in.c = others[lane];
    if (group.space == Space::kLocal) {
      in.a = warp.local.Read(lane, group.offsets[lane], sizeof(T));
      warp.local.Write(lane, group.offsets[lane], sizeof(T), op.function(in));
    } else if (T* place = reinterpret_cast<T*>(group.At(lane)); group.space == Space::kShared) {
      in.a = *place;
      *place = op.function(in);
      changed |= *place != in.a;
    } else {
      changed |= UpdateAtomically(*place, op.function, in);
    }
    results[lane] = in.a;
  }
  return changed;
}

// In -G code an atomic lies in a function of its own, which hands the result up to its callers.
bool CallerUsesResult(const Activation* callee) {
  while (callee->call->call->result_use == ResultUse::kReturned) callee = callee->caller;
  return callee->call->call->result_use == ResultUse::kUsed;
}

void Atomic(Warp& warp, const Op& op, const AccessGroup& group) {
  const auto update = [&] {
    return group.bytes == 4   ? UpdateInPlace<uint32_t>(warp, op, group)
           : group.bytes == 8 ? UpdateInPlace<uint64_t>(warp, op, group)
                              : UpdateInPlace<uint16_t>(warp, op, group);
  };
  if (group.space == Space::kLocal) return void(update());
  if (IsRefused(warp, op, group)) return;
  const LaunchState& launch = *warp.launch;
  const AccessInfo& access = op.info->access;
  const bool polls = access.result_is_returned ? CallerUsesResult(warp.activation()) : access.polls;
  if (warp.tainted || !AllDefined(group)) AtomicUndefined(warp, op, group, UpdateOf(op));
  Write(warp, op, group, nullptr);
  BeforeStrongWrite(warp, access, group);
  // An update can be put off if nobody can see it before the launch ends: not this thread through
  // the result, not another through a load or by polling, and not the host. A batch has room for
  // one operand of four bytes, which leaves compare-and-swap out.
  if (!polls && group.bytes == 4 && group.space == Space::kGlobal && !launch.code.polls &&
      op.slots[1] == op.slots[2] && !group.object->host_visible &&
      launch.UsesOf(*group.object) == UseBit(AccessKind::kAtomic) &&
      warp.block->worker().reductions.Add(op, group, warp.At<uint32_t>(op.slots[1]))) {
    warp.made_progress = true;
    return;
  }
  warp.made_progress |= update();
  if (!polls) return;
  AfterStrongRead(warp, access, group);
  NotePoll(warp, group);
}

const Op* Fence(Warp& warp, const Op* op) {
  if (warp.launch->settings.detect_races)
    warp.block->races.order.OnFence(warp.index, op->info->access.ordering);
  std::atomic_thread_fence(std::memory_order_seq_cst);
  return op + 1;
}

}  // namespace

VirtualOp& EmitAtomic(Builder& b, const Location& location, Type type, LaneFunction function,
                      const std::array<Value, 3>& values) {
  const uint8_t size = ptx::SizeOf(type);
  const Ordering ordering{Strength::kAtomic, Scope::kDevice, /*acquires=*/true, /*releases=*/true};
  VirtualOp& atomic = EmitAccess(b, AccessHandler<Atomic>(location), location,
                                 {AccessKind::kAtomic, ordering, size});
  b.BindResult(atomic, 0, values[0]);
  for (const int slot : {1, 2}) b.BindSource(atomic, slot, values[slot]);
  atomic.op.function = function;
  atomic.op.mode = {.bits = uint8_t(8 * size),
                    .variant = uint8_t(type),
                    .is_signed = IsSigned(type),
                    .flush = true};
  return atomic;
}

void LowerAtomic(Builder& b) {
  Ordering ordering = TakeOrdering(b);
  ordering.strength = Strength::kAtomic;
  b.Take("noftz");
  TakeCacheHints(b);
  const auto* row =
      std::ranges::find_if(kOperations, [&](auto& each) { return b.Take(each.first); });
  const Type type = b.TakeType();
  if (row == std::end(kOperations) || BitsOf(type) < 16 || BitsOf(type) > 64 ||
      (IsFloat(type) && row->second != Add && row->second != Replace)) {
    return b.Refuse();
  }
  const size_t first = b.opcode() == "atom";
  const uint8_t size = ptx::SizeOf(type);
  Location location = b.Locate(b.operand(first), b.TakeSpace(), size);
  const Value operand = b.Source(first + 1, type), old = b.Temporary(WidthOf(type));
  const Value other = row->first == "cas" ? b.Source(first + 2, type) : operand;

  const bool counts = row - kOperations < kAccumulating;
  LaneFunction function = row->second;
  if (function == Add && IsFloat(type)) {
    function = IsHalf(type) ? AddHalf : type == Type::kF32 ? AddFloat : AddDouble;
  }
  VirtualOp& atomic = EmitAtomic(b, location, type, function, {old, operand, other});
  atomic.info.access.ordering = ordering;
  atomic.info.access.counts = counts;
  if (MayBePointer(type) && !counts) atomic.derivation = Derivation::kLoad;
  if (first != 0) b.Copy(b.Result(0, type), old);
}

void LowerFence(Builder& b) {
  // A proxy fence orders one thread's accesses by different units, and none between threads.
  const bool is_proxy = b.Has("proxy");
  Ordering ordering = TakeOrdering(b);
  if (!ordering.acquires && !ordering.releases) ordering.acquires = ordering.releases = true;
  b.TakeAllStartingWith("");
  if (!is_proxy) b.EmitEffect(Fence).info.access.ordering = ordering;
}

}  // namespace cudacheck::engine
