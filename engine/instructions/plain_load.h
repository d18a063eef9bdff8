// Most loads need no check but that of their bounds: they are weak, and read single elements that
// are defined and that nobody writes. This does those with as little as it takes.
#pragma once

#include <algorithm>
#include <cstring>
#include <type_traits>

#include "engine/instructions/accessing.h"

namespace cudacheck::engine {

template <typename T>
T ReadAs(const std::byte* place) {
  T value;
  std::memcpy(&value, place, sizeof value);
  return value;
}

template <typename T>
void LoadHalves(Halves halves, const std::byte* low, const std::byte* high, Register<T>* result) {
  if (halves == Halves::kContiguous) {
#pragma GCC ivdep
#pragma GCC unroll 4
    for (int i = 0; i < kHalfWarp; ++i) {
      result[i] = ReadAs<T>(low + i * sizeof(T));
      result[kHalfWarp + i] = ReadAs<T>(high + i * sizeof(T));
    }
    return;
  }
  const Register<T> first = ReadAs<T>(low), second = ReadAs<T>(high);
#pragma GCC unroll 4
  for (int i = 0; i < kHalfWarp; ++i) {
    result[i] = first;
    result[kHalfWarp + i] = second;
  }
}

[[gnu::noinline]] inline void RecordHalves(Warp& warp, MemoryObject& object, Address low,
                                           Address high, uint64_t size) {
  FootprintRecorder& footprint = warp.launch->footprint;
  if (high == low + size)
    return footprint.Record(object, low - object.range.begin, 2 * size, UseKind::kRead);
  footprint.Record(object, low - object.range.begin, size, UseKind::kRead);
  footprint.Record(object, high - object.range.begin, size, UseKind::kRead);
}

template <Space kSpace, typename T>
class PlainLoad {
 public:
  // False if the general handler has to do it.
  //
  // Idle lanes have mostly computed their addresses along with the others. If those fit the
  // pattern and the bounds, it is cheaper to read for them too.
  static bool Try(Warp& warp, const Op& op) {
    const Pointer* const addresses = warp.At<Pointer>(op.slots[kAddressSlot]);
    const Pointer low = addresses[0] + op.immediate, high = addresses[kHalfWarp] + op.immediate;
    const Extent* const extent = PlainExtent(warp, op, low);
    if (extent == nullptr) return false;
    const Halves halves = HalvesOf<Pointer>(addresses, sizeof(T));
    if (halves == Halves::kScattered) return TryScattered(warp, op, *extent);
    const MemoryObject& object = *extent->object;
    const uint64_t size = halves == Halves::kUniform ? sizeof(T) : kHalfWarp * sizeof(T);
    const uint64_t least = std::min(low, high), most = std::max(low, high);
    if ((low | high) % sizeof(T) != 0 || least < extent->range.begin ||
        most > extent->range.end() - size ||
        !object.InDefinedPrefix(most - object.range.begin, size)) {
      return false;
    }
    if (kSpace == Space::kGlobal && object.host_visible) [[unlikely]]
      RecordHalves(warp, *extent->object, low, high, size);
    const std::byte* const first = object.data + (low - object.range.begin);
    const std::byte* const second = object.data + (high - object.range.begin);
    Register<T>* const result = warp.At<Register<T>>(op.slots[0]);
    auto* const spare = reinterpret_cast<Register<T>*>(warp.spare_row.data());
    const bool blends = warp.MustBlend(op);
    LoadHalves<T>(halves, first, second, blends ? spare : result);
    if (blends) Blend(result, spare, warp.active());
    if (kSpace == Space::kGlobal && halves == Halves::kContiguous)
      Prefetch(warp, &op, first, second, kHalfWarp * sizeof(T));
    return true;
  }

 private:
  using Pointer = std::conditional_t<kSpace == Space::kShared, uint32_t, uint64_t>;

  // Null unless the lanes have one extent, and no check but that of its bounds.
  static const Extent* PlainExtent(const Warp& warp, const Op& op, Pointer first) {
    if constexpr (kSpace == Space::kShared) {
      return warp.block->races.shared_may_race ? nullptr : &warp.block->shared.Near(first);
    } else {
      const uint64_t* const tags = warp.At<uint64_t>(op.slots[kTagSlot]);
      if (!op.info->access.uniform_tag && !AreAllEqual(tags)) return nullptr;
      const Tag tag(tags[0]);
      if (!tag.binds() || tag.is_local() || warp.footprint_quota != 0) return nullptr;
      const Extent& extent = tag.extent();
      const MemoryObject& object = *extent.object;
      if (extent.freed || object.freed || MayRace(*warp.launch, object)) return nullptr;
      // What idle lanes read must neither be recorded nor be written by another worker meanwhile.
      if (warp.active() == kAllLanes) return &extent;
      const bool may_read_more = !object.host_visible && warp.launch->settings.detect_races &&
                                 !warp.launch->KeepsApartIn(object);
      return may_read_more ? &extent : nullptr;
    }
  }

  static bool TryScattered(Warp& warp, const Op& op, const Extent& extent) {
    const MemoryObject& object = *extent.object;
    const uint64_t start = extent.range.begin - object.range.begin;
    if (object.host_visible || extent.range.begin % sizeof(T) != 0 ||
        !object.InDefinedPrefix(start, extent.range.size)) {
      return false;
    }
    const Pointer* __restrict const addresses = warp.At<Pointer>(op.slots[kAddressSlot]);
    const Pointer shift = op.immediate - extent.range.begin;
    const Pointer highest = (extent.range.size - sizeof(T)) & -sizeof(T);
    const std::byte* __restrict const data = object.data + start;
    Register<T>* __restrict const result = warp.At<Register<T>>(op.slots[0]);
    constexpr Pointer kFaulty = ~(~Pointer{0} >> 1) | (sizeof(T) - 1);  // see Fits
    if (warp.active() != kAllLanes) {
      for (const int lane : Lanes(warp.active())) {
        const Pointer offset = addresses[lane] + shift;
        if (((offset | (highest - offset)) & kFaulty) != 0) return false;
        result[lane] = ReadAs<T>(data + offset);
      }
      return true;
    }
    if (kSpace == Space::kGlobal) PrefetchAlongRows(AddressOf(data) + shift, addresses);
    Pointer distances = 0;
#pragma GCC unroll 8
    for (int lane = 0; lane < kLanes; ++lane)
      distances |= (addresses[lane] + shift) | (highest - (addresses[lane] + shift));
    if ((distances & kFaulty) != 0) return false;
#pragma GCC unroll 32
    for (int lane = 0; lane < kLanes; ++lane)
      result[lane] = ReadAs<T>(data + Pointer(addresses[lane] + shift));
    return true;
  }
};

}  // namespace cudacheck::engine
