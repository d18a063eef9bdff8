#include "engine/run/undefined_accesses.h"

#include "engine/code/addresses.h"
#include "engine/run/launch_state.h"
#include "engine/run/undefined_values.h"

namespace cudacheck::engine {
namespace {

// `describe` fills in where the load is.
uint16_t NumberOfOrigin(Warp& warp, const Op& op, int lane, uint64_t object,
                        absl::FunctionRef<void(UndefinedOrigin&)> describe) {
  LaunchState& launch = *warp.launch;
  const OriginTable::Load load{launch.code.serial,
                               AddressOf(&op),
                               warp.activation()->chain,
                               object,
                               launch.serial,
                               launch.config.id,
                               {warp.block->index(), warp.Thread(lane)}};
  const uint16_t number = launch.memory.origins().NumberOf(load, [&] {
    UndefinedOrigin origin{launch.faults.SiteOf(warp, op, lane)};
    describe(origin);
    return origin;
  });
  if (number == 0) {
    launch.services.sink.ReportLapse(
        {"uninitialized-read", "for loads past the most that can be told apart"});
  }
  return number;
}

uint16_t NumberOfOrigin(Warp& warp, const Op& op, const AccessGroup& group, int lane) {
  return NumberOfOrigin(warp, op, lane, group.object->serial, [&](UndefinedOrigin& origin) {
    origin.space = group.space;
    origin.address = group.AddressOf(lane);
    origin.object = DescribeObject(warp, *group.object, group.space);
  });
}

void NoteStoredResult(Warp& warp, Taint taint) {
  OriginTable& origins = warp.launch->memory.origins();
  if (taint && origins.NoteStoredResult(taint.origin))
    warp.launch->services.observer.OnComputedWithUnwritten(origins.Get(taint.origin));
}

// What is left of a value's undefined bits when the lane stores it. What a shuffle got from an
// absent lane may pass through shared memory, but is reported when it reaches global memory.
Undefined Storable(Warp& warp, const Op& op, const AccessGroup& group, int lane, Undefined value) {
  if (!value || group.space != Space::kGlobal) return value;
  if (!value.taint.from_shuffle()) {
    if (value.taint.computed) NoteStoredResult(warp, value.taint);
    return value;
  }
  NoteStrayShuffle({warp, op, LaneBit(lane)}, value.taint);
  return {};
}

}  // namespace

Undefined UndefinedInMemory(Warp& warp, const Op& op, const AccessGroup& group, int lane,
                            uint32_t distance, uint32_t size) {
  const uint64_t offset = group.offsets[lane] + distance;
  if (group.space == Space::kLocal) return UndefinedInLocal(warp, lane, offset, size);
  const MemoryObject& object = *group.object;
  // The part of an access that overhangs the object counts as defined.
  size = std::min<uint64_t>(size, object.range.size - offset);
  if (object.InDefinedPrefix(offset, size)) return {};
  const LaneMask bytes = ~object.defined.Members(offset, size) & LowBits(size);
  if (bytes == 0) return {};
  Undefined value{0, object.TaintAt(offset + FirstLane(bytes))};
  // Thrust and CUB read past their data in their own tiles, and take care that it does not matter.
  const bool is_librarys =
      group.space == Space::kShared && warp.launch->code.shared[object.serial].owned_by_library;
  if (!value.taint && !is_librarys) value.taint.origin = NumberOfOrigin(warp, op, group, lane);
  if (!value.taint) return {};
  for (const int byte : Lanes(bytes))
    value.bits |= uint64_t{object.UndefinedBitsAt(offset + byte)} << 8 * byte;
  return value;
}

// A byte that is partly defined, as by a bit-field, counts as defined. Not so if the rest was
// computed: a comparison or a choice between small numbers leaves only a few bits undefined.
void SetUndefinedInMemory(MemoryObject& object, uint64_t offset, uint32_t size, Undefined value) {
  if ((~value.bits & LowBits(8 * size)) == 0) return object.Undefine(offset, size, value.taint);
  for (uint32_t byte = 0; value && byte < size; ++byte) {
    const uint8_t bits = value.bits >> 8 * byte;
    if (bits == 0 || (bits != 0xFF && !value.taint.computed)) continue;
    object.Undefine(offset + byte, 1, value.taint);
    if (bits != 0xFF) object.DefineBits(offset + byte, 1, ~uint64_t{bits}, value.taint);
  }
}

Taint TaintOfUnwrittenLocal(Warp& warp, const Op& op, int lane, uint64_t offset) {
  auto& known = warp.block->faults.local_origins[{&op, warp.activation()->chain}];
  if (known.thread <= warp.Thread(lane)) return known.taint;
  known.thread = warp.Thread(lane);
  known.taint.origin = NumberOfOrigin(warp, op, lane, /*object=*/0, [&](UndefinedOrigin& origin) {
    origin.space = Space::kLocal;
    origin.address = kLocalWindow + offset;
    // Only a pointer's tag knows the limits of a local array.
    const Tag tag(op.info->Reads(kTagSlot) ? warp.Get(op, kTagSlot, lane) : Tag::kNone);
    if (!tag.binds() || !tag.is_local()) return;
    const Range array = tag.local_range();
    origin.object = KernelObject{"", {kLocalWindow + array.begin, array.size}};
  });
  return known.taint;
}

[[gnu::noinline]] void LoadUnwritten(Warp& warp, const Op& op, LaneMask lanes,
                                     const Row<uint64_t>& offsets, LocalLoad load) {
  const void* row = warp.At<std::byte>(op.slots[load.slot]);
  std::optional<Taint> taint;
  for (const int lane : Lanes(lanes)) {
    uint64_t bits = warp.local.ZeroUnwritten(lane, offsets[lane], load.size);
    if (bits == 0) continue;
    bits = Extend(bits, 8 * load.size, load.sign_extends) & AllBits(op.info->widths[load.slot]);
    warp.Set(op, load.slot, lane, warp.Get(op, load.slot, lane) & ~bits);
    if (!taint) taint = TaintOfUnwrittenLocal(warp, op, lane, offsets[lane]);
    if (!*taint) continue;
    const Undefined stored = UndefinedIn(warp, row, lane);
    SetUndefined(warp, row, lane,
                 {stored.bits | bits, (stored.bits & ~bits) != 0 ? stored.taint : *taint});
  }
}

void UndefineRegister(Warp& warp, const Op& op, LaneMask lanes, bool may_steer) {
  if (!warp.launch->settings.detect_uninitialized) return;
  // Lanes that an earlier use has made undefined keep that origin.
  lanes &= ~warp.shadows.LanesOf(ShadowKeyOf(warp, op, 0));
  if (lanes == 0) return;
  const Taint taint = TaintOfUnwrittenLocal(warp, op, FirstLane(lanes), 0);
  for (const int lane : Lanes(taint ? lanes : 0))
    SetUndefined(warp, warp.At<std::byte>(op.slots[0]), lane,
                 {AllBits(op.info->widths[0]), taint, may_steer});
}

[[gnu::noinline]] void AtomicUndefined(Warp& warp, const Op& op, const AccessGroup& group,
                                       AtomicUpdate update) {
  MemoryObject& object = *group.object;
  for (const int lane : Lanes(group.lanes)) {
    const auto source = [&](int slot) {
      const Undefined value = UndefinedIn(warp, warp.At<std::byte>(op.slots[slot]), lane);
      return Storable(warp, op, group, lane, value);
    };
    const uint64_t offset = group.offsets[lane];
    const Undefined operand = source(1);
    Undefined old = UndefinedInMemory(warp, op, group, lane, 0, group.bytes);
    if (update == AtomicUpdate::kReplace) {
      object.Define(offset, group.bytes);
      SetUndefinedInMemory(object, offset, group.bytes, operand);
    } else if (update == AtomicUpdate::kCompareAndSwap && operand && !operand.taint.computed) {
      // A retry loop, which expects what it has just read. That is how a part of a word is updated,
      // and the rest may well be unwritten.
      old = operand;
      const Undefined desired = source(2);
      object.DefineBits(offset, group.bytes, ~desired.bits, desired.taint);
    } else if (old && !operand &&
               (update == AtomicUpdate::kSetBits || update == AtomicUpdate::kClearBits)) {
      const bool sets = update == AtomicUpdate::kSetBits;
      const uint64_t bits = warp.Get(op, 1, lane);
      (sets ? object.has_set_bits : object.has_cleared_bits) = true;
      object.DefineBits(offset, group.bytes, sets ? bits : ~bits, old.taint.Computed());
    } else if (old || operand) {
      if (old && group.space == Space::kGlobal) NoteStoredResult(warp, old.taint);
      object.Undefine(offset, group.bytes, (old ? old : operand).taint.Computed());
    }
    SetUndefined(warp, warp.At<std::byte>(op.slots[0]), lane, old);
  }
}

[[gnu::noinline]] void LoadUndefined(Warp& warp, const Op& op, const AccessGroup& group) {
  const AccessInfo& access = op.info->access;
  const uint32_t size = access.element_bytes;
  for (uint32_t element = 0; element < access.elements; ++element) {
    for (const int lane : Lanes(group.lanes)) {
      Undefined value = UndefinedInMemory(warp, op, group, lane, element * size, size);
      if (!value) continue;
      value.bits = Extend(value.bits, 8 * size, access.sign_extends) & AllBits(op.info->widths[0]);
      SetUndefined(warp, warp.At<std::byte>(op.slots[element]), lane, value);
      if (warp.launch->settings.pedantic && group.space != Space::kLocal &&
          !value.taint.from_shuffle()) {
        NoteUndefinedUse({warp, op, LaneBit(lane)}, UndefinedUse::Kind::kLoad, value.taint);
      }
    }
  }
}

[[gnu::noinline]] void StoreUndefined(Warp& warp, const Op& op, const AccessGroup& group) {
  const uint32_t size = op.info->access.element_bytes;
  for (int element = 0; element < op.info->access.elements; ++element) {
    const ShadowRow* row = warp.shadows.Find(ShadowKeyOf(warp, op, element));
    for (const int lane : Lanes(group.lanes)) {
      const Undefined value = row != nullptr ? row->At(lane) : Undefined{};
      const uint64_t offset = group.offsets[lane] + element * size;
      if (group.space == Space::kLocal) {
        SetUndefinedInLocal(warp, lane, offset, size, value);
      } else if (Storable(warp, op, group, lane, value)) {
        SetUndefinedInMemory(*group.object, offset, size, value);
      }
    }
  }
}

}  // namespace cudacheck::engine
