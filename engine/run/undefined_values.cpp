#include "engine/run/undefined_values.h"

#include <utility>

#include "engine/run/cluster.h"
#include "engine/run/launch_state.h"

namespace cudacheck::engine {
namespace {

using Shadows = std::array<const ShadowRow*, kSlots>;

void MarkTainted(Warp& warp) {
  if (!std::exchange(warp.tainted, true)) warp.Interrupt();
}

// A move does to the undefined bits what it does to the values, so its own handler is run on them.
void MoveShadows(Warp& warp, const Op& op, const Shadows& sources, Row<uint64_t>& moved) {
  std::array<Row<uint64_t>, kSlots> rows{};
  Op shadow_op = op;
  for (int slot = 0; slot < kSlots; ++slot) {
    shadow_op.slots[slot] = Slot(Bank::kScratch, slot * sizeof(rows[0]));
    if (op.info->Reads(slot) && (op.info->controls >> slot & 1) != 0) {
      std::memcpy(&rows[slot], warp.At<std::byte>(op.slots[slot]), BytesOf(op.info->widths[slot]));
    }
  }
  const std::byte* const scratch = warp.SetBank(Bank::kScratch, rows.data());
  for (int slot = 1; slot < kSlots; ++slot) {
    if (sources[slot] == nullptr || (op.info->controls >> slot & 1) != 0) continue;
    for (const int lane : Lanes(sources[slot]->lanes)) {
      warp.Set(shadow_op, slot, lane, sources[slot]->values[lane].bits);
    }
  }
  op.run(warp, &shadow_op);
  for (const int lane : Lanes(warp.active())) moved[lane] = warp.Get(shadow_op, 0, lane);
  warp.SetBank(Bank::kScratch, scratch);
}

Undefined Propagate(const Warp& warp, const Op& op, const Shadows& sources, int lane,
                    uint64_t moved) {
  std::array<Undefined, kSlots> in;
  Undefined any;
  bool steered = false;
  for (int slot = kSlots - 1; slot > 0; --slot) {
    if (sources[slot] == nullptr || !(in[slot] = sources[slot]->At(lane))) continue;
    any = {any.bits | in[slot].bits, any.taint.computed ? any.taint : in[slot].taint,
           any.may_steer || in[slot].may_steer, in[slot].garbage};
    steered |= (op.info->controls >> slot & 1) != 0;
  }
  const auto computed = [&](uint64_t bits) {
    return Undefined{bits, any.taint.Computed(), any.may_steer};
  };
  const auto value = [&](int slot) { return warp.Get(op, slot, lane); };
  const auto zeros = [&](int slot) { return ~value(slot) & ~in[slot].bits; };
  const auto ones = [&](int slot) { return value(slot) & ~in[slot].bits; };
  const auto halves = [](bool high, bool low) {
    return (high ? 0xFFFF'0000u : 0) | (low ? 0xFFFFu : 0);
  };
  switch (op.info->spread) {
    case Spread::kMultiply:
      if ((!in[1] && value(1) == 0) || (!in[2] && value(2) == 0)) return computed(in[3].bits);
      [[fallthrough]];
    case Spread::kAdd:
      return computed(any.bits | -any.bits);
    case Spread::kSum:
    case Spread::kDifference: {
      const uint32_t garbage = op.info->spread == Spread::kSum ? in[1].garbage + in[2].garbage
                                                               : in[1].garbage - in[2].garbage;
      return {garbage != 0 ? any.bits | -any.bits : 0, any.taint.Computed(), any.may_steer,
              garbage};
    }
    case Spread::kMove:
      if (steered) return computed(~uint64_t{0});
      return {moved, any.taint, any.may_steer, moved == any.bits ? any.garbage : 0};
    case Spread::kAnd:
      return {any.bits & ~zeros(1) & ~zeros(2), any.taint, any.may_steer};
    case Spread::kOr:
      return {any.bits & ~ones(1) & ~ones(2), any.taint, any.may_steer};
    case Spread::kXor:
      return computed(any.bits);
    case Spread::kSelect:
      if (in[3]) return computed(in[1].bits | in[2].bits | (value(1) ^ value(2)));
      return in[value(3) != 0 ? 1 : 2];
    case Spread::kHalves:
      return computed(halves(any.bits >> 16 != 0, (any.bits & 0xFFFF) != 0));
    case Spread::kPack:
      return computed(halves(in[1].bits != 0, in[2].bits != 0));
    case Spread::kEqual:
      // Two copies of the same unwritten bytes are equal, whatever those hold.
      if (in[1].bits == in[2].bits && in[1].taint == in[2].taint && !any.taint.computed) return {};
      return computed(((value(1) ^ value(2)) & ~any.bits) != 0 ? 0 : 1);
    default:
      return computed(~uint64_t{0});
  }
}

// The lanes of `row` with an unwritten value, as opposed to one from a shuffle.
LaneMask UnwrittenLanes(const Warp& warp, const ShadowRow* row) {
  LaneMask lanes = 0;
  for (const int lane : Lanes(row != nullptr ? row->lanes & warp.active() : 0)) {
    if (!row->values[lane].taint.from_shuffle()) lanes |= LaneBit(lane);
  }
  return lanes;
}

// Gives the lanes that used an unwritten value.
LaneMask ReportAddress(Warp& warp, const Op& op, const ShadowRow* row) {
  if (row == nullptr) return 0;
  const LaneMask unwritten = UnwrittenLanes(warp, row);
  for (const LaneMask some : {unwritten, row->lanes & warp.active() & ~unwritten}) {
    if (some == 0) continue;
    NoteUndefinedUse({warp, op, some}, UndefinedUse::Kind::kAddress,
                     row->values[FirstLane(some)].taint);
  }
  return unwritten;
}

// A branch on a shuffle's stray value is never reported: in a search for the maximum, lanes whose
// result is thrown away compare such values too.
void Branch(Warp& warp, const Op& op, const ShadowRow* condition) {
  LaneMask lanes = UnwrittenLanes(warp, condition);
  for (const int lane : Lanes(lanes)) {
    if (condition->values[lane].may_steer) lanes &= ~LaneBit(lane);
  }
  for (const DetourInProgress& outer : warp.shadows.detours) lanes &= ~outer.lanes;
  if (lanes == 0) return;
  const Taint taint = condition->values[FirstLane(lanes)].taint;
  if (std::optional<Detour> detour = DetourFrom(op)) {
    warp.shadows.detours.push_back(
        {*std::move(detour), &op, warp.activation()->depth, lanes, taint});
  } else {
    NoteUndefinedUse({warp, op, lanes}, UndefinedUse::Kind::kBranch, taint);
  }
}

void UndefineAssigned(Warp& warp, const Op& op, LaneMask lanes, Taint taint) {
  for (const int lane : Lanes(op.info->effect == Effect::kFrameStore ? lanes : 0)) {
    SetUndefinedInLocal(warp, lane, warp.activation()->local_base + op.immediate, op.mode.bits / 8,
                        {~uint64_t{0}, taint});
  }
  for (const int slot : Lanes(op.info->results)) {
    for (const int lane : Lanes(op.slots[slot].bank() == Bank::kFrame ? lanes : 0))
      warp.shadows.Set(ShadowKeyOf(warp, op, slot), lane, {AllBits(op.info->widths[slot]), taint});
  }
}

// Ends the detours of the lanes that have come to their join.
void FollowDetours(Warp& warp, const Op& op) {
  // A loop on an undefined value may never end. No math function takes nearly this long.
  constexpr uint32_t kLongestDetour = 1 << 15;
  for (DetourInProgress& each : warp.shadows.detours) {
    const LaneMask here = each.lanes & warp.active();
    if (here == 0) continue;
    if (&op == each.detour.join && warp.activation()->depth == each.depth) {
      for (const Op* assignment : each.detour.assignments)
        UndefineAssigned(warp, *assignment, here, each.taint.Computed());
      each.lanes &= ~here;
    } else if (++each.ops == kLongestDetour) {
      const Op& blamed = warp.activation()->depth == each.depth ? *each.branch : op;
      NoteUndefinedUse({warp, blamed, here}, UndefinedUse::Kind::kBranch, each.taint);
    }
  }
  std::erase_if(warp.shadows.detours, [](const DetourInProgress& each) { return each.lanes == 0; });
}

// A table is a function of its index, so an undefined index only makes the result undefined.
const Op* LookUp(Warp& warp, const Op* op, LaneMask lanes, Taint taint) {
  const Op* next = op->run(warp, op);
  for (const int slot : Lanes(op->info->results)) {
    for (const int lane : Lanes(lanes)) {
      warp.shadows.Set(ShadowKeyOf(warp, *op, slot), lane,
                       {AllBits(op->info->widths[slot]), taint.Computed()});
    }
  }
  return next;
}

}  // namespace

void NoteStrayShuffle(const LanesAt& at, Taint taint) {
  at.warp.launch->faults.Note(at, FaultKind::kStrayShuffle, [&](FaultRecord& record) {
    record.fault = BarrierDivergence{BarrierDivergence::Kind::kStrayShuffle};
    record.chain = at.warp.block->cluster().ShuffleOf(taint);
  });
}

void NoteUndefinedUse(const LanesAt& at, UndefinedUse::Kind kind, Taint taint) {
  if (taint.from_shuffle()) return NoteStrayShuffle(at, taint);
  const FaultKind fault =
      kind == UndefinedUse::Kind::kLoad ? FaultKind::kPedantic : FaultKind::kUndefinedUse;
  at.warp.launch->faults.Note(at, fault, [&](FaultRecord& record) {
    record.fault = UndefinedUse{.kind = kind};
    record.origin = taint.origin;
  });
}

const Op* RunWithUndefinedValues(Warp& warp, const Op* op) {
  const OpInfo& info = *op->info;
  RegisterShadows& shadows = warp.shadows;
  if (!shadows.detours.empty()) FollowDetours(warp, *op);
  Shadows sources{};
  LaneMask affected = 0;
  for (int slot = 0; slot < kSlots; ++slot) {
    if (!info.Reads(slot) || op->slots[slot].bank() < Bank::kExchange) continue;
    sources[slot] = shadows.Find(ShadowKeyOf(warp, *op, slot));
    if (sources[slot] != nullptr) affected |= sources[slot]->lanes & warp.active();
  }

  LaneMask looking_up = 0;
  Taint index;
  if (info.spread == Spread::kBranch) {
    Branch(warp, *op, sources[0]);
  } else if (info.effect == Effect::kLookUp) {
    looking_up = UnwrittenLanes(warp, sources[kAddressSlot]);
    if (looking_up != 0) index = sources[kAddressSlot]->values[FirstLane(looking_up)].taint;
  }
  if (info.spread == Spread::kAccess && looking_up == 0)
    warp.undefined_addresses = ReportAddress(warp, *op, sources[kAddressSlot]);
  if (info.spread >= Spread::kBranch) affected = 0;

  if (affected != 0) {
    Row<uint64_t> moved{};
    if (info.spread == Spread::kMove) MoveShadows(warp, *op, sources, moved);
    std::array<Undefined, kLanes> results;
    for (const int lane : Lanes(affected)) {
      results[lane] = Propagate(warp, *op, sources, lane, moved[lane]);
      results[lane].bits &= AllBits(info.widths[0]);
    }
    for (const int lane : Lanes(affected))
      shadows.Set(ShadowKeyOf(warp, *op, 0), lane, results[lane]);
  }
  for (const int slot : Lanes(info.results)) {
    const LaneMask overwritten = warp.MustBlend(*op) ? warp.active() : kAllLanes;
    shadows.Define(ShadowKeyOf(warp, *op, slot), overwritten & ~affected);
  }

  const Op* next = looking_up != 0 ? LookUp(warp, op, looking_up, index) : op->run(warp, op);
  warp.undefined_addresses = 0;
  if (shadows.empty()) {
    warp.tainted = false;
    warp.Interrupt();
  }
  return next;
}

Undefined UndefinedIn(const Warp& warp, const void* row, int lane) {
  return warp.tainted ? warp.shadows.Get(RegisterShadows::OfRow(row), lane) : Undefined{};
}

[[gnu::noinline]] void SetUndefined(Warp& warp, const void* row, int lane, Undefined value) {
  if (value) MarkTainted(warp);
  if (warp.tainted) warp.shadows.Set(RegisterShadows::OfRow(row), lane, value);
}

LaneMask UndefinedLanesIn(const Warp& warp, const void* row) {
  return warp.shadows.LanesOf(RegisterShadows::OfRow(row));
}

LaneMask UndefinedLanesInLocal(const Warp& warp, uint64_t offset, uint32_t size) {
  return warp.shadows.LanesOf(RegisterShadows::OfLocalWord(offset)) |
         warp.shadows.LanesOf(RegisterShadows::OfLocalWord(offset + size - 1));
}

Undefined UndefinedInLocal(const Warp& warp, int lane, uint64_t offset, uint32_t size) {
  if (!warp.tainted) return {};
  const Undefined low = warp.shadows.Get(RegisterShadows::OfLocalWord(offset), lane);
  if (size < 8)
    return {low.bits >> (offset % 4 * 8) & LowBits(8 * size), low.taint, low.may_steer,
            size == 4 ? low.garbage : 0};
  const Undefined high = UndefinedInLocal(warp, lane, offset + 4, 4);
  return {low.bits | high.bits << 32, low ? low.taint : high.taint, low.may_steer || high.may_steer,
          low.garbage};
}

[[gnu::noinline]] void SetUndefinedInLocal(Warp& warp, int lane, uint64_t offset, uint32_t size,
                                           Undefined value) {
  if (value) MarkTainted(warp);
  if (!warp.tainted) return;
  if (size == 8)
    SetUndefinedInLocal(warp, lane, offset + 4, 4,
                        {value.bits >> 32, value.taint, value.may_steer});
  const uint32_t shift = offset % 4 * 8, bits = LowBits(8 * size) << shift;
  const RegisterShadows::Key key = RegisterShadows::OfLocalWord(offset);
  const Undefined old = warp.shadows.Get(key, lane);
  const uint64_t fresh = value.bits << shift & bits;
  const Undefined& from = fresh != 0 ? value : old;
  warp.shadows.Set(
      key, lane,
      {(old.bits & ~bits) | fresh, from.taint, from.may_steer, size >= 4 ? value.garbage : 0});
}

void ForgetUndefinedOfCall(Warp& warp) {
  const Activation& call = *warp.activation();
  const Range registers{RegisterShadows::OfRow(call.registers.data()), call.code->register_bytes};
  warp.shadows.DefineWhere(warp.active(), [&](RegisterShadows::Key key) {
    return RegisterShadows::IsLocalWord(key) ? key >= call.local_base : registers.Contains(key);
  });
}

}  // namespace cudacheck::engine
