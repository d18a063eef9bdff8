// atom, red and fences.
#include <algorithm>
#include <cmath>

#include "engine/instructions/accessing.h"
#include "engine/instructions/instructions.h"
#include "engine/instructions/small_floats.h"
#include "engine/run/undefined_accesses.h"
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

// Calls use(function) such that the commonest functions are inlined.
template <typename Use>
auto WithFunctionOf(const Op& op, Use use) {
  if (op.function == Add) return use([](const LaneOperands& in) { return Add(in); });
  if (op.function == AddFloat) return use([](const LaneOperands& in) { return AddFloat(in); });
  if (op.function == CompareAndSwap)
    return use([](const LaneOperands& in) { return CompareAndSwap(in); });
  return use(op.function);
}

[[gnu::flatten]] void FoldBatch(const Op& op, std::span<const uint16_t> words,
                                const uint32_t* operands, uint32_t* values) {
  WithFunctionOf(op, [&](auto function) {
    for (const uint16_t word : words) {
      const uint32_t operand = *operands++;
      values[word] = function({.a = values[word], .b = operand, .c = operand, .mode = op.mode});
    }
  });
}

// The lowest of the lanes, and those right after it that have the same address.
LaneMask AtFirstAddress(const AccessGroup& group, LaneMask lanes) {
  const uint64_t offset = group.offsets[FirstLane(lanes)];
  LaneMask rest = lanes & (lanes - 1);
  while (rest != 0 && group.offsets[FirstLane(rest)] == offset) rest &= rest - 1;
  return lanes & ~rest;
}

// Says whether some value has changed.
template <typename T, typename Function>
bool UpdateInPlace(Warp& warp, const Op& op, const AccessGroup& group, Function function) {
  Register<T>* const results = warp.At<Register<T>>(op.slots[0]);
  const Register<T>* const operands = warp.At<Register<T>>(op.slots[1]);
  const Register<T>* const others = warp.At<Register<T>>(op.slots[2]);
  Mode mode = op.mode;
  mode.flush &= group.space == Space::kGlobal;
  T changes = 0;
  const auto update = [&](int lane, T old) {
    const T updated = function({.a = old, .b = operands[lane], .c = others[lane], .mode = mode});
    results[lane] = old;
    changes |= updated ^ old;
    return updated;
  };
  if (group.space == Space::kLocal) {
    for (const int lane : Lanes(group.lanes)) {
      const uint64_t offset = group.offsets[lane];
      warp.local.Write(lane, offset, sizeof(T),
                       update(lane, warp.local.Read(lane, offset, sizeof(T))));
    }
    return changes != 0;
  }
  std::byte* const data = group.object->data;
  // Only one host thread works on a block's shared memory.
  if (group.space == Space::kShared) {
    const auto update_lane = [&](int lane) {
      T& place = *reinterpret_cast<T*>(data + group.offsets[lane]);
      place = update(lane, place);
    };
    if (group.lanes == kAllLanes) {
#pragma GCC unroll 8
      for (int lane = 0; lane < kLanes; ++lane) update_lane(lane);
    } else {
      for (const int lane : Lanes(group.lanes)) update_lane(lane);
    }
    return changes != 0;
  }
  // An atomic of the host waits for its cache line, so the misses would not overlap.
  for (const int lane : Lanes(group.lanes)) __builtin_prefetch(data + group.offsets[lane], 1);
  // Lanes that contend for a counter or a lock take their turns within one atomic of the host.
  for (LaneMask left = group.lanes, together = 0; left != 0; left &= ~together) {
    together = AtFirstAddress(group, left);
    const std::atomic_ref place(*reinterpret_cast<T*>(data + group.offsets[FirstLane(left)]));
    const T earlier_changes = changes;
    for (T old = place.load();;) {
      T value = old;
      changes = earlier_changes;
      for (const int lane : Lanes(together)) value = update(lane, value);
      if (value == old || place.compare_exchange_weak(old, value)) break;
    }
  }
  return changes != 0;
}

[[gnu::noinline, gnu::flatten]] bool Update(Warp& warp, const Op& op, const AccessGroup& group) {
  if (group.bytes == 8) return UpdateInPlace<uint64_t>(warp, op, group, op.function);
  if (group.bytes == 2) return UpdateInPlace<uint16_t>(warp, op, group, op.function);
  return WithFunctionOf(
      op, [&](auto function) { return UpdateInPlace<uint32_t>(warp, op, group, function); });
}

// In -G code an atomic lies in a function of its own, which hands the result up to its callers.
bool CallerUsesResult(const Activation* callee) {
  while (callee->call->call->result_use == ResultUse::kReturned) callee = callee->caller;
  return callee->call->call->result_use == ResultUse::kUsed;
}

// Carries a compare-and-swap of words out if it fails in all lanes, as it does while they wait for
// a lock. It then has nothing to publish.
[[gnu::noinline]] bool FailsAgain(Warp& warp, const Op& op, const AccessGroup& group) {
  if (op.function != CompareAndSwap || group.bytes != 4) return false;
  const uint32_t* const expected = warp.At<uint32_t>(op.slots[1]);
  Row<uint32_t> found{};
  for (const int lane : Lanes(group.lanes)) {
    found[lane] = std::atomic_ref(*reinterpret_cast<uint32_t*>(group.At(lane))).load();
    if (found[lane] == expected[lane]) return false;
  }
  Blend(warp.At<uint32_t>(op.slots[0]), found.data(), group.lanes);
  if (warp.launch->settings.detect_races) warp.block->races.order.OnFailedSwap(warp.index);
  return true;
}

void Atomic(Warp& warp, const Op& op, const AccessGroup& group) {
  if (group.space == Space::kLocal) return void(Update(warp, op, group));
  if (IsRefused(warp, op, group)) return;
  BeforeAccess(warp, op, group);
  const LaunchState& launch = *warp.launch;
  const AccessInfo& access = op.info->access;
  const bool polls = access.result_is_returned ? CallerUsesResult(warp.activation()) : access.polls;
  if (warp.tainted || !AllDefined(group)) AtomicUndefined(warp, op, group, UpdateOf(op));
  Write(warp, op, group, nullptr);
  const bool may_lock =
      polls && access.waits && (op.function == CompareAndSwap || op.function == Replace);
  const Address first = group.AddressOf(FirstLane(group.lanes));
  if (may_lock && warp.HasSwappedInVain(first) && FailsAgain(warp, op, group)) {
    AfterStrongRead(warp, access, group);
    NotePoll(warp, group);
    return warp.NoteVainSwap(first);
  }
  BeforeStrongWrite(warp, access, group);
  // An update can be put off if nobody can see it before the launch ends: not this thread through
  // the result, not another through a load or by polling, and not the host.
  if (group.space == Space::kGlobal && !launch.code.polls && !group.object->host_visible &&
      launch.UsesOf(*group.object) == UseBit(AccessKind::kAtomic)) {
    using enum DeferredReductions::Kind;
    // A batch has room for one operand of four bytes, which leaves compare-and-swap out.
    const bool fits = !polls && group.bytes == 4 && op.slots[1] == op.slots[2];
    const DeferredReductions::Kind kind = !fits                     ? kImmediate
                                          : op.function == Add      ? kSum
                                          : op.function == AddFloat ? kFloatSum
                                                                    : kBatched;
    if (warp.block->worker().reductions.Add(kind, op, FoldBatch, group,
                                            warp.At<uint32_t>(op.slots[1]))) {
      warp.made_progress = true;
      return;
    }
  }
  const bool changed = Update(warp, op, group);
  warp.made_progress |= changed;
  if (!polls) return;
  AfterStrongRead(warp, access, group);
  NotePoll(warp, group);
  if (may_lock && !changed) warp.NoteVainSwap(first);
  if (may_lock && changed && warp.HasSwappedInVain(first)) warp.block->worker().NoteContendedLock();
}

// exch and cas of 128 bits. The result is in slots 0 and 1, and the new value in 2 and 3. That
// leaves no slots for what cas expects, so it lies in the warp's exchange rows.
template <bool kCompares>
void WideAtomic(Warp& warp, const Op& op, const AccessGroup& group) {
  if (group.space == Space::kLocal) {
    static const auto* const gap =
        new Gap{"the CPU device has no 128-bit atomics in local memory", std::string(kRunOnGpu)};
    return warp.launch->faults.Unsupported({warp, op, group.lanes}, *gap);
  }
  if (IsRefused(warp, op, group)) return;
  BeforeAccess(warp, op, group);
  if (!AllDefined(group)) LoadUndefined(warp, op, group);
  Write(warp, op, group, nullptr);
  BeforeStrongWrite(warp, op.info->access, group);
  for (const int lane : Lanes(group.lanes)) {
    const WordPair wanted{warp.Get(op, 2, lane), warp.Get(op, 3, lane)};
    WordPair expected{}, old{};
    if (kCompares) expected = {warp.exchange.expected[0][lane], warp.exchange.expected[1][lane]};
    while ((old = CompareAndSwapPair(group.At(lane), expected, wanted)) != expected && !kCompares) {
      expected = old;
    }
    if (old == expected) group.object->Define(group.offsets[lane], group.bytes);
    warp.made_progress |= old == expected && old != wanted;
    for (const int half : {0, 1}) warp.Set(op, half, lane, old[half]);
  }
  AfterStrongRead(warp, op.info->access, group);
  NotePoll(warp, group);
}

void LowerWideAtomic(Builder& b, const AtomicOperation& operation) {
  const Location location = b.Locate(b.operand(1), b.TakeSpace(), sizeof(WordPair));
  const std::array<Value, 2> wanted = b.Halves(b.operand(2 + operation.compares));
  const std::array<Value, 2> old{b.Temporary(Width::k64), b.Temporary(Width::k64)};
  for (size_t half = 0; operation.compares && half < 2; ++half) {
    const uint32_t row = offsetof(Exchange, expected) + half * sizeof(Row<uint64_t>);
    b.Copy(b.Fixed({Bank::kExchange, row}, Width::k64), b.Halves(b.operand(2))[half]);
  }
  VirtualOp& atomic = EmitAccess(
      b,
      operation.compares ? RareAccessHandler<WideAtomic<true>>(location)
                         : RareAccessHandler<WideAtomic<false>>(location),
      location, {AccessKind::kAtomic, operation.ordering, sizeof(uint64_t), /*elements=*/2});
  for (const int half : {0, 1}) {
    b.BindResult(atomic, half, old[half]);
    b.BindSource(atomic, 2 + half, wanted[half]);
  }
  for (const int half : {0, 1}) b.Copy(b.Halves(b.operand(0))[half], old[half]);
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
  VirtualOp& atomic = EmitAccess(
      b, size == 4 ? AccessHandler<Atomic, 4>(location) : AccessHandler<Atomic>(location), location,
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

std::optional<AtomicOperation> TakeAtomicOperation(Builder& b) {
  Ordering ordering = TakeOrdering(b);
  ordering.strength = Strength::kAtomic;
  b.Take("noftz");
  const auto* row =
      std::ranges::find_if(kOperations, [&](auto& each) { return b.Take(each.first); });
  const Type type = b.TakeType();
  if (row == std::end(kOperations) || BitsOf(type) < 16) return std::nullopt;
  LaneFunction function = row->second;
  const bool compares = row->first == "cas";
  if (function == Add && IsFloat(type)) {
    function = IsHalf(type) ? AddHalf : type == Type::kF32 ? AddFloat : AddDouble;
  } else if ((IsFloat(type) || type == Type::kB128) && function != Replace && !compares) {
    return std::nullopt;
  }
  return AtomicOperation{type, function, ordering, row - kOperations < kAccumulating, compares};
}

Value EmitAtomic(Builder& b, const Location& location, const AtomicOperation& operation,
                 Value operand, Value other) {
  const Value old = b.Temporary(WidthOf(operation.type));
  VirtualOp& atomic =
      EmitAtomic(b, location, operation.type, operation.function, {old, operand, other});
  atomic.info.access.ordering = operation.ordering;
  atomic.info.access.counts = operation.counts;
  if (MayBePointer(operation.type) && !operation.counts) atomic.derivation = Derivation::kLoad;
  return old;
}

// Each element of a vector is an atomic of its own, as on a GPU.
void LowerAtomic(Builder& b) {
  TakeCacheHints(b);
  const std::optional<AtomicOperation> operation = TakeAtomicOperation(b);
  if (!operation) return b.Refuse();
  const Type type = operation->type;
  if (type == Type::kB128) return LowerWideAtomic(b, *operation);
  const size_t first = b.opcode() == "atom";
  const size_t count = size_t{1} << (1 + b.TakeOneOf({"v2", "v4", "v8"}));
  const auto element = [&](size_t index, size_t i) -> const ptx::Operand& {
    const ptx::Operand& whole = b.operand(index);
    return whole.parts.size() == count ? whole.parts[i] : whole;
  };
  Location location = b.Locate(b.operand(first), b.TakeSpace(), ptx::SizeOf(type));
  std::vector<Value> olds;
  for (size_t i = 0; i < count; ++i, location.offset += ptx::SizeOf(type)) {
    const Value operand = b.Source(element(first + 1, i), type);
    olds.push_back(EmitAtomic(b, location, *operation, operand,
                              operation->compares ? b.Source(first + 2, type) : operand));
  }
  for (size_t i = 0; first != 0 && i < count; ++i) b.Copy(b.Result(element(0, i), type), olds[i]);
}

void LowerFence(Builder& b) {
  // A proxy fence orders one thread's accesses by different units, and none between threads.
  const bool is_proxy = b.Has("proxy");
  Ordering ordering = TakeOrdering(b);
  if (!ordering.acquires && !ordering.releases) ordering.acquires = ordering.releases = true;
  // These name a proxy, narrow what is ordered, or are membar's word for the device's scope.
  while (b.TakeOneOf({"proxy", "alias", "async", "async::generic", "mbarrier_init",
                      "sync_restrict::shared::cta", "sync_restrict::shared::cluster", "gl"}) >= 0) {
  }
  b.TakeSpace();
  if (!is_proxy) b.EmitEffect(Fence).info.access.ordering = ordering;
}

}  // namespace cudacheck::engine
