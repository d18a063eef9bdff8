#include "engine/checks/element_observer.h"

#include <optional>

#include "engine/checks/race_rules.h"
#include "engine/code/dispatch.h"
#include "engine/run/launch_state.h"

namespace cudacheck::engine {
namespace {

// All ones if the test holds. Loops over these become vector code, which those over bools do not.
using Flag = ElementCell;
Flag FlagOf(bool test) { return -Flag(test); }
Flag FlagOfLane(LaneMask lanes, uint32_t lane) { return FlagOf((lanes & kLaneBits[lane]) != 0); }
ElementCell Choose(Flag flag, ElementCell yes, ElementCell no) {
  return (yes & flag) | (no & ~flag);
}

// What the lanes of one warp know of earlier accesses.
struct WarpView {
  Flag IsFresh(ElementCell earlier) const { return FlagOf(earlier >= since_barrier); }
  Flag IsConcurrent(ElementCell earlier, ElementCell later) const {
    const ElementCell identity =
        Choose(FlagOf(earlier >= since_meeting), ElementCellFormat::kThreadBits,
               ElementCellFormat::kWarpBits);
    return IsFresh(earlier) & FlagOf(((earlier ^ later) & identity) != 0);
  }
  // Whether `a` is farther from the later access than `b` is: another warp's is farther than
  // another lane's, and that than one which is ordered.
  Flag IsFarther(ElementCell a, ElementCell b, ElementCell later) const {
    const auto in_other_warp = [&](ElementCell cell) {
      return FlagOf(((cell ^ later) & ElementCellFormat::kWarpBits) != 0);
    };
    return IsConcurrent(a, later) &
           (~IsConcurrent(b, later) | (in_other_warp(a) & ~in_other_warp(b)));
  }

  ElementCell since_barrier, since_meeting;  // the least cells
};

class ElementObserver {
 public:
  ElementObserver(ElementCells& cells, WarpView view, const AccessGroup& group, ElementCell cell)
      : view_(view),
        use_(cells.use),
        group_(group),
        cell_(cell),
        form_(std::countr_zero(group.bytes)),
        capacity_(cells.capacity),
        stores_(cells.stores()),
        overwritten_(cells.overwritten()),
        latest_(cells.latest()),
        farthest_(cells.farthest()) {}

  // Each of these two gives the lanes that are left. `after_store` is the mark for a read.
  LaneMask Pass(ElementCell after_store) const {
    if (group_.halves == Halves::kContiguous) {
      return !PassHalf(0, after_store)           ? kAllLanes
             : !PassHalf(kHalfWarp, after_store) ? kUpperHalf
                                                 : 0;
    }
    if (const std::optional<uint64_t> first = FirstOfSpan())
      return PassSpan<kLanes>(*first, 0, group_.lanes, after_store) ? 0 : group_.lanes;
    const bool is_uniform = group_.halves == Halves::kUniform;
    // Where lanes that know the same access one element, any two of them stand for all.
    const LaneMask lanes = !is_uniform                                      ? group_.lanes
                           : group_.offsets[0] == group_.offsets[kHalfWarp] ? 0x8000'0001
                                                                            : 0x8001'8001;
    const int position_bits = is_uniform ? kHalfWarp : kLanes - 1;
    for (const int lane : Lanes(lanes)) {
      const uint64_t element = group_.offsets[lane & position_bits] >> form_;
      const ElementCell now = cell_ + lane, store = stores_[element], before = latest_[element];
      if (view_.IsConcurrent(store, now) != 0)
        return is_uniform ? kAllLanes : lanes >> lane << lane;
      latest_[element] = now | (view_.IsFresh(store) & after_store);
      if (view_.IsConcurrent(before, now) != 0 &&
          view_.IsFarther(before, farthest_[element], now) != 0)
        farthest_[element] = before;
    }
    return 0;
  }

  // The load of a read-modify-write races with all that the overwritten store would.
  template <uint32_t kBytes>
  LaneMask Store(const std::byte* values, bool has_passive, bool read_modify_write) const {
    const uint32_t bytes = SizeOf<kBytes>(group_);
    LaneMask lanes = group_.lanes;
    if (group_.halves == Halves::kContiguous &&
        StoreHalf<kBytes>(0, values, has_passive, read_modify_write)) {
      lanes = StoreHalf<kBytes>(kHalfWarp, values, has_passive, read_modify_write) ? 0 : kUpperHalf;
    }
    std::byte* const data = group_.object->data;
    if (const std::optional<uint64_t> first = FirstOfSpan();
        first && RecordStores<kLanes>(*first, 0, lanes, has_passive, read_modify_write)) {
      for (const int lane : Lanes(lanes))
        CopyElement(data + (*first + lane) * bytes, values + lane * bytes, bytes);
      return 0;
    }
    for (const int lane : Lanes(lanes)) {
      const uint64_t offset = group_.offsets[lane], element = offset >> form_;
      const ElementCell now = cell_ + lane, before = stores_[element];
      if (view_.IsConcurrent(before, now) != 0 ||
          (has_passive && HasConcurrentPassive(element, now) != 0))
        return lanes >> lane << lane;
      const std::byte* const value = values + lane * bytes;
      if (!read_modify_write && view_.IsFresh(before) != 0) {
        use_.has_compared_values = true;
        if (!SameElement(data + offset, value, bytes)) overwritten_[element] = before;
      }
      stores_[element] = now;
      CopyElement(data + offset, value, bytes);
    }
    return 0;
  }

 private:
  static constexpr LaneMask kUpperHalf = kAllLanes << kHalfWarp;

  Flag HasConcurrentPassive(uint64_t element, ElementCell now) const {
    return view_.IsConcurrent(latest_[element], now) | view_.IsConcurrent(farthest_[element], now);
  }

  // The element of lane 0, if each lane that takes part has the one so many further. A guard leaves
  // such gaps.
  std::optional<uint64_t> FirstOfSpan() const {
    constexpr int kFewestLanes = 4;
    const LaneMask lanes = group_.lanes;
    if (group_.halves != Halves::kScattered || std::popcount(lanes) < kFewestLanes)
      return std::nullopt;
    const uint64_t first = (group_.offsets[FirstLane(lanes)] >> form_) - FirstLane(lanes);
    uint32_t gaps = 0;
    for (uint32_t lane = 0; lane < kLanes; ++lane)
      gaps |= ((uint32_t(group_.offsets[lane]) >> form_) - uint32_t(first) - lane) &
              FlagOfLane(lanes, lane);
    return gaps == 0 && first < capacity_ && first + kLanes <= capacity_ ? std::optional(first)
                                                                         : std::nullopt;
  }

  // These two take kCount consecutive elements from `first` on, which belong to the lanes from
  // `lane` on. Bit 0 of `lanes` is that lane's. They do nothing if they fail.
  template <uint32_t kCount>
  bool PassSpan(uint64_t first, uint32_t lane, LaneMask lanes, ElementCell after_store) const {
    const WarpView view = view_;
    const ElementCell cell = cell_ + lane;
    const ElementCell* __restrict const stores = stores_ + first;
    ElementCell* __restrict const latest = latest_ + first;
    ElementCell* __restrict const farthest = farthest_ + first;
    Flag conflicts = 0;
    for (uint32_t i = 0; i < kCount; ++i)
      conflicts |= view.IsConcurrent(stores[i], cell + i) & FlagOfLane(lanes, i);
    if (conflicts != 0) return false;
#pragma GCC ivdep
    for (uint32_t i = 0; i < kCount; ++i) {
      const ElementCell now = cell + i, before = latest[i], kept = farthest[i];
      farthest[i] = Choose(view.IsFarther(before, kept, now) & FlagOfLane(lanes, i), before, kept);
      latest[i] =
          Choose(FlagOfLane(lanes, i), now | (view.IsFresh(stores[i]) & after_store), before);
    }
    return true;
  }

  template <uint32_t kCount>
  bool RecordStores(uint64_t first, uint32_t lane, LaneMask lanes, bool has_passive,
                    bool read_modify_write) const {
    // A store that replaces another one's value has to compare the values, lane by lane.
    const Flag compares_values = FlagOf(!read_modify_write);
    const WarpView view = view_;
    const ElementCell cell = cell_ + lane;
    ElementCell* __restrict const stores = stores_ + first;
    Flag doubts = 0;
    for (uint32_t i = 0; i < kCount; ++i) {
      doubts |=
          (view.IsConcurrent(stores[i], cell + i) | (view.IsFresh(stores[i]) & compares_values)) &
          FlagOfLane(lanes, i);
    }
    if (has_passive) {
      for (uint32_t i = 0; i < kCount; ++i)
        doubts |= HasConcurrentPassive(first + i, cell + i) & FlagOfLane(lanes, i);
    }
    if (doubts != 0) return false;
#pragma GCC ivdep
    for (uint32_t i = 0; i < kCount; ++i)
      stores[i] = Choose(FlagOfLane(lanes, i), cell + i, stores[i]);
    return true;
  }

  bool PassHalf(uint32_t lane, ElementCell after_store) const {
    return PassSpan<kHalfWarp>(group_.offsets[lane] >> form_, lane, kAllLanes, after_store);
  }
  template <uint32_t kBytes>
  bool StoreHalf(uint32_t lane, const std::byte* values, bool has_passive,
                 bool read_modify_write) const {
    if (!RecordStores<kHalfWarp>(group_.offsets[lane] >> form_, lane, kAllLanes, has_passive,
                                 read_modify_write))
      return false;
    const uint32_t bytes = SizeOf<kBytes>(group_);
    std::memcpy(group_.At(lane), values + lane * bytes, kHalfWarp * bytes);
    return true;
  }

  const WarpView view_;
  ElementCells::Use& use_;
  const AccessGroup& group_;
  const ElementCell cell_;  // of lane 0
  const uint32_t form_, capacity_;
  ElementCell *const stores_, *const overwritten_, *const latest_, *const farthest_;
};

// Whether the cells can take such an access beside those that they have.
bool Admit(ElementCells& cells, const AccessGroup& group, AccessClass kind, bool stores) {
  ElementCells::Use& use = cells.use;
  if (use.bytes != group.bytes) {
    if (use.bytes != 0) return false;
    use.bytes = group.bytes;
    cells.Reserve((group.object->range.size >> std::countr_zero(group.bytes)) + 1);
  }
  if (stores) return kind == AccessClass::kWrite && (use.has_stores = true);
  if (!use.passive && !ClassesMayRace(kind, kind, Space::kShared)) use.passive = kind;
  return use.passive == kind;
}

LaneMask ObserveWithVectors(const ObservedAccess& access) {
  const auto& [block, group, kind, updates, cell, values, rivals, maker] = access;
  const BlockOrder& order = block.races.order;
  ElementCellFormat& format = block.races.shared.element_format;
  ElementCells& cells = block.races.shared.variables[group.object->serial].elements;
  const CellFormat& wide_format = block.launch().races.format;
  const Moment moment = wide_format.MomentOf(cell);
  const uint32_t age = moment.epoch - order.barrier(), site = wide_format.SiteOf(cell);
  const uint32_t meeting = order.LastMeetingOf(moment.warp()) - order.barrier();
  if (!order.HasSimpleOrder(moment.warp()) || !format.HasRoomFor(std::max(age, meeting)) ||
      !Admit(cells, group, kind, values != nullptr)) {
    return group.lanes;
  }
  const WarpView view{ElementCell(format.Stamp(0)), ElementCell(format.Stamp(meeting))};
  const ElementObserver observer(cells, view, group, format.Pack(age, site, moment.thread));
  if (values == nullptr)
    return observer.Pass(kind < AccessClass::kWrite ? ElementCellFormat::kAfterStore : 0);
  const bool has_passive = cells.use.passive.has_value();
  return group.bytes == 4 ? observer.Store<4>(values, has_passive, updates)
                          : observer.Store<0>(values, has_passive, updates);
}

}  // namespace

LaneMask ObserveElements(const ObservedAccess& access) {
  return Vectorised<ObserveWithVectors>()(access);
}

[[gnu::noinline]] void MoveElementsIntoPlanes(Block& block, const MemoryObject& variable) {
  SharedShadow& shadow = block.races.shared;
  const ElementCellFormat& format = shadow.element_format;
  ElementCells& cells = shadow.variables[variable.serial].elements;
  const uint32_t bytes = cells.use.bytes, origin = block.shared.OffsetOf(variable);
  const auto move = [&](const ElementCell* from, int plane) {
    const uint32_t form = std::countr_zero(bytes);
    const uint64_t since_barrier = format.Stamp(0);
    for (uint32_t offset = 0; offset < variable.range.size; offset += bytes) {
      const ElementCell element = *from++;
      if (element < since_barrier) continue;
      const Moment moment{block.index(), element & ElementCellFormat::kThreadBits,
                          block.races.order.barrier() + format.AgeOf(element)};
      const Cell cell = block.launch().races.format.Pack(moment, format.SiteOf(element)) | form |
                        ((element & ElementCellFormat::kAfterStore) != 0 ? kAfterStore : 0);
      const uint32_t position = origin + offset, byte = position % ShadowLine::kBytes;
      shadow.chunks[position / ShadowChunk::kBytes]
          .LineOf(plane, ShadowChunk::LineAt(position), shadow.arena)
          .Put(ShadowLine::RunWith(cell, byte), LowBits(bytes) << byte, shadow.arena);
    }
  };
  if (cells.use.has_stores) {
    move(cells.stores(), kWritePlane);
    move(cells.overwritten(), kOverwrittenPlane);
  }
  if (const std::optional<AccessClass> passive = cells.use.passive) {
    move(cells.latest(), ShadowChunk::PlaneOf(*passive));
    move(cells.farthest(), ShadowChunk::PlaneOf(*passive) + 1);
  }
}

}  // namespace cudacheck::engine
