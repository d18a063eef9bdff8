#include "engine/decode/stack_frame.h"

#include "engine/code/addresses.h"
#include "engine/code/dispatch.h"
#include "engine/run/lanewise.h"
#include "engine/run/launch_state.h"
#include "engine/run/undefined_accesses.h"
#include "engine/run/undefined_values.h"

namespace cudacheck::engine {
namespace {

uint32_t FrameOffset(const Warp& warp, const Op& op) {
  return warp.activation()->local_base + op.immediate;
}

const Op* LoadFrame(Warp& warp, const Op* op) {
  const uint32_t offset = FrameOffset(warp, *op), bits = op->mode.bits;
  const uint32_t* words = warp.local.WordRow(offset);
  if (bits == 64) {
    const uint32_t* high = warp.local.WordRow(offset + 4);
    Row<uint64_t> values;
    for (int lane = 0; lane < kLanes; ++lane)
      values[lane] = words[lane] | uint64_t{high[lane]} << 32;
    Blend(warp.At<uint64_t>(op->slots[0]), values.data(), warp.active());
  } else {
    const uint32_t shift = offset % 4 * 8, mask = LowBits(bits),
                   sign = uint32_t(op->mode.is_signed) << (bits - 1);
    Row<uint32_t> values;
    for (int lane = 0; lane < kLanes; ++lane)
      values[lane] = ((words[lane] >> shift & mask) ^ sign) - sign;
    Blend(warp.At<uint32_t>(op->slots[0]), values.data(), warp.active());
  }
  const LaneMask undefined = warp.tainted ? UndefinedLanesInLocal(warp, offset, bits / 8) : 0;
  for (const int lane : Lanes(undefined & warp.active())) {
    SetUndefined(warp, warp.At<std::byte>(op->slots[0]), lane,
                 UndefinedInLocal(warp, lane, offset, bits / 8));
  }
  if (const LaneMask unwritten = warp.local.UnwrittenLanes(offset, bits / 8) & warp.active()) {
    Row<uint64_t> offsets;
    offsets.fill(offset);
    LoadUnwritten(warp, *op, unwritten, offsets, {0, bits / 8, op->mode.is_signed});
  }
  return op + 1;
}

const Op* StoreFrame(Warp& warp, const Op* op) {
  const uint32_t offset = FrameOffset(warp, *op), bits = op->mode.bits;
  Row<uint32_t> words;
  if (bits == 64) {
    const uint64_t* values = warp.At<uint64_t>(op->slots[0]);
    for (const int half : {0, 1}) {
      for (int lane = 0; lane < kLanes; ++lane) words[lane] = values[lane] >> 32 * half;
      Blend(warp.local.WordRow(offset + 4 * half), words.data(), warp.active());
    }
  } else {
    const uint32_t *values = warp.At<uint32_t>(op->slots[0]), *old = warp.local.WordRow(offset);
    const uint32_t shift = offset % 4 * 8, mask = LowBits(bits) << shift;
    for (int lane = 0; lane < kLanes; ++lane)
      words[lane] = (old[lane] & ~mask) | (values[lane] << shift & mask);
    Blend(warp.local.WordRow(offset), words.data(), warp.active());
  }
  if (uint64_t* tags = warp.local.TagRowIfAny(offset)) Blend(tags, kNoTags.data(), warp.active());
  warp.local.MarkWritten(warp.active(), offset, bits / 8);
  if (!warp.tainted) return op + 1;
  const std::byte* row = warp.At<std::byte>(op->slots[0]);
  const LaneMask undefined =
      UndefinedLanesIn(warp, row) | UndefinedLanesInLocal(warp, offset, bits / 8);
  for (const int lane : Lanes(undefined & warp.active()))
    SetUndefinedInLocal(warp, lane, offset, bits / 8, UndefinedIn(warp, row, lane));
  return op + 1;
}

const Op* Broadcast(Warp& warp, const Op* op, uint64_t value) {
  Row<uint64_t> row;
  row.fill(value);
  Blend(warp.At<uint64_t>(op->slots[0]), row.data(), warp.active());
  return op + 1;
}

const Op* LocalAddress(Warp& warp, const Op* op) {
  return Broadcast(warp, op, kLocalWindow + warp.activation()->local_base + op->immediate);
}

// The immediate holds the array's size in its high half, and its offset in the low half.
const Op* ArrayTag(Warp& warp, const Op* op) {
  return Broadcast(warp, op, Tag::OfLocal(FrameOffset(warp, *op), op->immediate >> 32).bits());
}

// A pointer that comes out of memory with no tag belongs to the object that it points at.
Tag TagOfLoaded(Warp& warp, Address pointer, Address source) {
  if (InWindow(source, kParameterWindow))
    return warp.launch->ParameterTag(source - kParameterWindow);
  const Extent* extent = warp.launch->memory.ExtentOf(pointer);
  if (extent != nullptr && !(extent->freed && extent == extent->object)) return Tag::Of(extent);
  return InWindow(source, kLocalWindow) ? Tag() : Tag::LoadedFrom(source);
}

// The slots are the tag, the loaded pointer, and the load's address. A load from the frame has no
// address slot.
struct LoadTag {
  // For pointers that bring no tags along, as those from the parameters or the stack may. They
  // mostly point into one or two objects, which saves looking each one up. Gives the other lanes.
  template <typename Vectors>
  static LaneMask TagByObject(Warp& warp, const Op& op, LaneMask lanes) {
    uint64_t* tags = warp.At<uint64_t>(op.slots[0]);
    const uint64_t* pointers = warp.At<uint64_t>(op.slots[1]);
    const bool is_uniform = AreAllEqual(pointers);
    const LaneMask nulls =
        is_uniform ? 0 : LanesWhere<Vectors>([&](int lane) { return pointers[lane] == 0; });
    for (LaneMask alike = kAllLanes; (lanes & ~nulls) != 0 && std::popcount(alike) > 1;
         lanes &= ~alike) {
      const Address first = pointers[FirstLane(lanes & ~nulls)];
      const Extent* extent = warp.launch->memory.ExtentOf(first);
      if (extent == nullptr || extent->freed || extent->object->has_pool_blocks) break;
      const Range range = extent->range;
      alike = is_uniform ? lanes : lanes & LanesWhere<Vectors>([&](int lane) {
                                     return pointers[lane] - range.begin < range.size;
                                   });
      Row<uint64_t> row;
      row.fill(Tag::Of(extent).bits());
      Assign(tags, row.data(), alike);
    }
    return lanes;
  }

  // Mode::variant says that the load is from global memory.
  template <typename Vectors>
  static const Op* Run(Warp& warp, const Op* op) {
    const bool is_global = op->mode.variant != 0;
    LaneMask left = is_global ? TagByObject<Vectors>(warp, *op, warp.active()) : warp.active();
    if (left == 0) return op + 1;
    uint64_t* tags = warp.At<uint64_t>(op->slots[0]);
    const uint64_t* pointers = warp.At<uint64_t>(op->slots[1]);
    const Row<uint64_t> sources = SourcesOf(warp, *op);
    const LaneMask untagged =
        is_global ? left : left & LanesWhere<Vectors>([&](int lane) {
                             const bool is_parameter = InWindow(sources[lane], kParameterWindow);
                             return !InWindow(sources[lane], kLocalWindow) & !is_parameter;
                           });
    if (!is_global && untagged != 0)
      left = (left & ~untagged) | TagByObject<Vectors>(warp, *op, untagged);
    for (const int lane : Lanes(left)) {
      const uint64_t* kept = warp.local.TagRowIfAny(sources[lane] - kLocalWindow);
      tags[lane] = kept != nullptr && kept[lane] != 0 ? kept[lane]
                   : pointers[lane] == 0 && HasLane(untagged, lane)
                       ? Tag::LoadedFrom(sources[lane]).bits()
                       : TagOfLoaded(warp, pointers[lane], sources[lane]).bits();
    }
    return op + 1;
  }

  static Row<uint64_t> SourcesOf(const Warp& warp, const Op& op) {
    Row<uint64_t> sources;
    const Width width = op.info->widths[2];
    if (width == Width::kNone) {
      sources.fill(kLocalWindow + warp.activation()->local_base + op.immediate);
    } else if (width == Width::k32) {
      const uint32_t* narrow = warp.At<uint32_t>(op.slots[2]);
      for (int lane = 0; lane < kLanes; ++lane)
        sources[lane] = kSharedWindow + op.immediate + narrow[lane];
    } else {
      const uint64_t* wide = warp.At<uint64_t>(op.slots[2]);
      for (int lane = 0; lane < kLanes; ++lane) sources[lane] = op.immediate + wide[lane];
    }
    return sources;
  }
};

// The slots are the tag and the store's address. A store to the frame has no address slot.
const Op* StoreTag(Warp& warp, const Op* op) {
  const uint64_t* tags = warp.At<uint64_t>(op->slots[0]);
  if (op->info->widths[1] == Width::kNone) {
    Blend(warp.local.TagRow(FrameOffset(warp, *op)), tags, warp.active());
    return op + 1;
  }
  for (const int lane : Lanes(warp.active())) {
    const uint64_t offset = warp.At<uint64_t>(op->slots[1])[lane] + op->immediate - kLocalWindow;
    if (offset < warp.activation()->local_top && offset % 8 == 0)
      warp.local.TagRow(offset)[lane] = tags[lane];
  }
  return op + 1;
}

constexpr int64_t kAllocaAlignment = 64;

// A warp has one stack pointer, so every lane gets the largest size that any lane asks for.
const Op* Alloca(Warp& warp, const Op* op) {
  constexpr uint64_t kTooBig = 1 << 30;
  uint64_t size = 0;
  for (const int lane : Lanes(warp.active())) size = std::max(size, warp.Get(*op, 1, lane));
  const uint32_t start = warp.activation()->local_top;
  if (!warp.GrowStack(RoundUp(start + std::min(size, kTooBig), kAllocaAlignment))) {
    warp.launch->faults.Abort({warp, *op}, KernelAbort::Kind::kStackOverflow);
  }
  return Broadcast(warp, op, kLocalWindow + start);
}

uint64_t AllocaTag(uint64_t start, uint64_t size) {
  return Tag::OfLocal(start - kLocalWindow, size).bits();
}

const Op* SaveStack(Warp& warp, const Op* op) {
  return Broadcast(warp, op, warp.activation()->local_top);
}

// The stack shrinks only if all lanes are here, because those on another path may still use
// what they have allocated.
const Op* RestoreStack(Warp& warp, const Op* op) {
  const Activation& frame = *warp.activation();
  const uint64_t top = warp.Get(*op, 0, FirstLane(warp.active()));
  if (warp.active() == warp.live() && top >= frame.local_base + frame.code->local_bytes &&
      top < frame.local_top) {
    warp.GrowStack(RoundUp(top, 64));
  }
  return op + 1;
}

VirtualOp& WithOffset(VirtualOp& instruction, uint32_t offset, Type type) {
  instruction.op.immediate = offset;
  instruction.op.mode = ModeOf(type);
  return instruction;
}

}  // namespace

void EmitFrameLoad(Builder& b, Value result, uint32_t offset, Type type) {
  VirtualOp& load =
      WithOffset(b.Emit(Vectorised<LoadFrame>(), Spread::kDefines, result), offset, type);
  load.frame_access = FrameAccess::kLoad;
  if (MayBePointer(type)) load.derivation = Derivation::kLoad;
}

void EmitFrameStore(Builder& b, Value value, uint32_t offset, Type type) {
  VirtualOp& store = WithOffset(b.EmitEffect(Vectorised<StoreFrame>(), {value}), offset, type);
  store.frame_access = FrameAccess::kStore;
  store.info.effect = Effect::kFrameStore;
  if (MayBePointer(type)) store.derivation = Derivation::kStore;
}

void EmitLocalAddress(Builder& b, Value result, FrameRange array, int64_t offset) {
  VirtualOp& address = b.Emit(Vectorised<LocalAddress>(), Spread::kDefines, result);
  address.op.immediate = array.offset + offset;
  address.derivation = Derivation::kLocalArray;
  address.array = array;
}

void EmitArrayTag(Builder& b, FrameRange array, Value tag) {
  b.Emit(Vectorised<ArrayTag>(), Spread::kDefines, tag).op.immediate =
      int64_t{array.size} << 32 | array.offset;
}

void EmitAllocaTag(Builder& b, const VirtualOp& allocation, Value tag) {
  b.Emit(Lanewise<AllocaTag>(), Spread::kDefines, tag,
         {allocation.values[0], allocation.values[1]});
}

void EmitTagLoad(Builder& b, const VirtualOp& load, int element, Value tag) {
  Op& op = b.Emit(Vectorised<LoadTag>(), Spread::kDefines, tag,
                  {load.values[element], load.values[kAddressSlot]})
               .op;
  op.immediate = load.op.immediate + 8 * element;
  op.mode.variant = load.names_global;
}

void EmitTagStore(Builder& b, const VirtualOp& store, int element, Value tag) {
  VirtualOp& keep = b.EmitEffect(Vectorised<StoreTag>(), {tag, store.values[kAddressSlot]});
  keep.op.immediate = store.op.immediate + 8 * element;
  keep.info.effect = Effect::kNone;  // the store beside it has the effect
}

void CopyFrameRanges(Warp& warp, std::span<const FrameRange> to, uint32_t to_base,
                     std::span<const FrameRange> from, uint32_t from_base) {
  LocalMemory& local = warp.local;
  for (size_t i = 0; i < std::min(to.size(), from.size()); ++i) {
    for (uint32_t done = 0; done < std::min(to[i].size, from[i].size); done += 4) {
      const uint32_t target = to_base + to[i].offset + done,
                     source = from_base + from[i].offset + done;
      Blend(local.WordRow(target), local.WordRow(source), warp.active());
      local.MarkWritten(warp.active(), target, 4);
      const LaneMask undefined = warp.tainted ? UndefinedLanesInLocal(warp, source, 4) |
                                                    UndefinedLanesInLocal(warp, target, 4)
                                              : 0;
      for (const int lane : Lanes(undefined & warp.active())) {
        SetUndefinedInLocal(warp, lane, target, 4, UndefinedInLocal(warp, lane, source, 4));
      }
      if (done % 8 != 0) continue;
      local.TagRow(std::max(target, source));
      Blend(local.TagRow(target), local.TagRow(source), warp.active());
    }
  }
}

void LowerStack(Builder& b) {
  const Type type = b.TakeType();
  if (BitsOf(type) != 64) return b.Refuse();
  if (b.opcode() == "stackrestore") return void(b.EmitEffect(RestoreStack, {b.Source(0, type)}));
  if (b.opcode() == "stacksave") {
    b.Emit(SaveStack, Spread::kDefines, b.Result(0, type)).pure = false;
    return;
  }
  // The tag is made from the size afterwards, so the result must not overwrite that.
  const Value size = b.Temporary(Width::k64);
  b.Copy(size, b.Source(1, type));
  if (b.operand_count() > 2 && b.operand(2).value > kAllocaAlignment) b.Refuse();
  VirtualOp& allocation = b.Emit(Alloca, Spread::kDefines, b.Result(0, type), {size});
  allocation.pure = false;
  allocation.derivation = Derivation::kAlloca;
}

}  // namespace cudacheck::engine
