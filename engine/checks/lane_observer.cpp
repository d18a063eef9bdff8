#include "engine/checks/lane_observer.h"

#include "engine/code/dispatch.h"

namespace cudacheck::engine {
namespace {

// Taking a lock waits for the loads and stores before it, so their cache misses would not overlap.
void PrefetchShadow(const ObservedAccess& access, uint64_t* table, uint64_t origin) {
  const AccessGroup& group = access.group;
  const GlobalShadow& shadow = access.block.launch().races.shadow;
  std::array<ShadowChunk*, kLanes> chunks;
  for (const int lane : Lanes(group.lanes)) {
    if (access.values != nullptr) __builtin_prefetch(group.At(lane), 1);
    chunks[lane] = shadow.Find(table, (origin + group.offsets[lane]) / ShadowChunk::kBytes);
    if (chunks[lane] == nullptr) continue;
    __builtin_prefetch(chunks[lane], 1);
    chunks[lane]->planes.Prefetch(kWritePlane);
  }
  const uint32_t planes = access.rivals | PlanesOf(access.kind);
  const auto for_each_line = [&](auto visit) {
    for (const int lane : Lanes(group.lanes)) {
      const uint64_t position = origin + group.offsets[lane];
      if (chunks[lane] == nullptr) continue;
      chunks[lane]->PeekAtLines(planes, ShadowChunk::LineAt(position), [&](ShadowLine& line) {
        visit(line, position % ShadowLine::kBytes);
      });
    }
  };
  for_each_line([](ShadowLine& line, uint32_t) { __builtin_prefetch(&line, 1); });
  for_each_line([](ShadowLine& line, uint32_t byte) { line.PrefetchCell(byte); });
}

// One lane's element in the shadow.
template <uint32_t kForm>
struct Element {
  // Zero unless the line has one cell for all of it.
  Cell In(const ShadowLine& record) const {
    return (bytes & ~record.bytes) == 0 ? record.OfElement(byte, form) : 0;
  }
  bool IsTouchedIn(const ShadowLine& record) const { return (record.bytes & bytes) != 0; }
  void PutIn(ShadowLine& record, Cell cell, ShadowArena& arena) const {
    record.PutOne<kForm>(cell, byte, form, bytes, arena);
  }

  uint32_t line, byte, form;
  uint64_t bytes;
};

// kIsStore says that the class is that of weak stores.
template <uint32_t kForm, bool kIsStore>
LanesObserved ObserveEach(const ObservedAccess& access) {
  // Copies, which the compiler need not load again after each store.
  const AccessGroup& group = access.group;
  const SimpleOrder order(access);
  const Cell first_cell = access.cell;
  const std::byte* const values = access.values;
  const uint32_t form = kForm != kAnyForm ? kForm : first_cell & kFormBits, size = 1 << form;
  const uint32_t rivals = access.rivals;
  const int plane = kIsStore ? kWritePlane : ShadowChunk::PlaneOf(access.kind);
  const Address begin = group.object->range.begin;
  const uint64_t origin = begin % ShadowLine::kBytes;
  uint64_t* const table = GlobalShadow::TableOf(*group.object);
  ShadowArena& arena = GlobalArenaOf(access.block);
  const GlobalShadow& shadow = access.block.launch().races.shadow;
  CoveredReads& covered = access.block.races.covered_reads;
  RevisitedElements& revisits = access.block.races.revisits;
  const uint64_t first_maker = access.maker;
  const bool may_be_covered = !kIsStore && MayBeCovered(access);

  // The last access has mostly brought in the shadow of nearer lanes, and of lanes that only move
  // along their rows.
  constexpr uint64_t kFarApart = 64 << 10;
  const uint64_t lowest = group.offsets[FirstLane(group.lanes)];
  const Address first_line = (begin + lowest) / ShadowLine::kBytes;
  if (group.offsets[std::bit_width(group.lanes) - 1] - lowest > kFarApart &&
      std::exchange(access.block.races.prefetched_line, first_line) != first_line) {
    PrefetchShadow(access, table, origin);
  }

  GlobalShadow::Lock lock;
  uint64_t number = ~uint64_t{0};
  ShadowChunk* chunk = nullptr;
  bool is_settled = true;
  for (LaneMask left = group.lanes; left != 0; left &= left - 1) {
    const int lane = FirstLane(left);
    const uint64_t offset = group.offsets[lane], position = origin + offset;
    const uint32_t byte = position % ShadowLine::kBytes;
    const Element<kForm> element{ShadowChunk::LineAt(position), byte, form, LowBits(size) << byte};
    const Address line_address = begin + offset - byte;
    if (may_be_covered && covered.Has(line_address, element.bytes)) continue;
    const uint64_t maker = first_maker + (Cell(lane) << kThreadShift);
    if (first_maker != 0 && revisits.Has(maker, line_address, element.bytes)) {
      if (values != nullptr) CopyElement(group.At(lane), values + (lane << form), size);
      continue;
    }
    if (std::exchange(number, position / ShadowChunk::kBytes) != position / ShadowChunk::kBytes)
      chunk = &lock.Take(shadow.ChunkAt(table, number, arena));
    if (chunk->ListOf(element.line) != nullptr) return {left, is_settled, /*has_met_list=*/true};
    const Cell now = first_cell + (Cell(lane) << kThreadShift);

    uint32_t met = 0;  // a bit for each plane
    for (const int rival : Lanes(chunk->used & rivals)) {
      const ShadowLine& line = chunk->planes[rival][element.line];
      if (!element.IsTouchedIn(line)) continue;
      const Cell earlier = element.In(line);
      if (earlier == 0 || !order.IsOrdered(earlier, now)) return {left, is_settled};
      met |= 1 << rival;
    }

    ShadowLine& latest = chunk->LineOf(plane, element.line, arena);
    // Most elements see one access of a thread. Only a second is worth a place in `revisits`.
    bool is_revisit = element.IsTouchedIn(latest) && order.HaveOneMoment(element.In(latest), now);
    if constexpr (kIsStore) {
      if (HasLane(met, kWritePlane + 1)) return {left, is_settled};
      if (!access.read_modify_write) {
        const bool has_moved_own =
            HasLane(met, kOverwrittenPlane) &&
            order.HaveOneMoment(element.In(chunk->planes[kOverwrittenPlane][element.line]), now);
        is_settled &= HasLane(met, kWritePlane) && has_moved_own;
        is_revisit &= has_moved_own;
        if (HasLane(met, kWritePlane) && !has_moved_own &&
            !SameElement(group.At(lane), values + (lane << form), size)) {
          element.PutIn(chunk->LineOf(kOverwrittenPlane, element.line, arena), element.In(latest),
                        arena);
        }
      }
    } else if (element.IsTouchedIn(latest)) {
      const Cell displaced = element.In(latest);
      if (displaced == 0) return {left, is_settled};
      if (!order.IsOrdered(displaced, now)) {
        if (!access.block.races.order.HasSimpleOrder(access.warp())) return {left, is_settled};
        ShadowLine& other = chunk->LineOf(plane + 1, element.line, arena);
        Distance farthest = kOrdered;
        if (element.IsTouchedIn(other)) {
          if (element.In(other) == 0) return {left, is_settled};
          farthest = order.Between(element.In(other), now);
        }
        if (const Distance distance = order.Between(displaced, now); distance > farthest) {
          element.PutIn(other, displaced, arena);
          farthest = distance;
        }
        if (may_be_covered && met == 0 && farthest == kOtherBlock)
          covered.Add(line_address, element.bytes);
      }
    }
    const bool is_after_store = plane < kWritePlane && HasLane(met, kWritePlane);
    element.PutIn(latest, is_after_store ? now | kAfterStore : now, arena);
    if (values != nullptr) CopyElement(group.At(lane), values + (lane << form), size);
    if (is_revisit && first_maker != 0) revisits.Add(maker, line_address, element.bytes);
  }
  return {0, is_settled};
}

template <uint32_t kForm>
LanesObserved ObserveWithForm(const ObservedAccess& access) {
  return access.kind == AccessClass::kWrite ? Vectorised<ObserveEach<kForm, true>>()(access)
                                            : Vectorised<ObserveEach<kForm, false>>()(access);
}

}  // namespace

LanesObserved ObserveLanes(const ObservedAccess& access) {
  const uint32_t form = access.cell & kFormBits;
  if (form == kWordForm) return ObserveWithForm<kWordForm>(access);
  return form == kPairForm ? ObserveWithForm<kPairForm>(access) : ObserveWithForm<kAnyForm>(access);
}

}  // namespace cudacheck::engine
