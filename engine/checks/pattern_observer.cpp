#include "engine/checks/pattern_observer.h"

#include "engine/code/dispatch.h"

namespace cudacheck::engine {
namespace {

// With fewer lanes in a line, a list would take more room than their cells.
constexpr int32_t kLongestStride = 16;

// By form: the bytes of each set of eight consecutive elements, as far as they fit a line.
constexpr auto kBytesOfLanes = [] {
  std::array<std::array<uint64_t, 256>, std::bit_width(kMostAccessBytes)> table{};
  for (uint32_t form = 0; form < table.size(); ++form) {
    for (uint32_t lanes = 0; lanes < 256; ++lanes) {
      for (uint32_t lane = 0; lane < 8 && lane << form < ShadowLine::kBytes; ++lane)
        table[form][lanes] |= HasLane(lanes, lane) ? LowBits(1 << form) << (lane << form) : 0;
    }
  }
  return table;
}();

// For one access of one warp. kForm is that of its cells, or kAnyForm.
template <uint32_t kForm, bool kStores>
class PatternObserver {
 public:
  template <typename Vectors>
  static LanesObserved Run(const ObservedAccess& access, int32_t stride) {
    const AccessGroup& group = access.group;
    PatternObserver observer(access, stride);
    if (group.halves == Halves::kContiguous) {
      constexpr LaneMask kLowerHalf = LowBits(kHalfWarp);
      observer.ObserveLanes(group.contiguous ? kAllLanes : kLowerHalf);
      if (!group.contiguous) observer.ObserveLanes(~kLowerHalf);
    } else {
      Row<uint64_t> origins;
#pragma GCC unroll 8
      for (int lane = 0; lane < kLanes; ++lane)
        origins[lane] = group.offsets[lane] - int64_t{stride * lane};
      for (LaneMask left = group.lanes; left != 0;) {
        const uint64_t origin = origins[FirstLane(left)];
        const LaneMask others =
            left & LanesWhere<Vectors>([&](int lane) { return origins[lane] != origin; });
        // Lanes go in order, so that of two stores to one place the higher lane's stays.
        const LaneMask lanes = left & ((others & -others) - 1);
        observer.ObserveLanes(lanes);
        left &= ~lanes;
      }
    }
    return {observer.left_, /*is_settled=*/!kStores || access.read_modify_write};
  }

 private:
  static constexpr uint32_t kPiece = 16;  // that one instruction copies
  static constexpr int kPlane = kStores ? kWritePlane : kReadPlane;

  // The access's lanes in one line.
  struct Part {
    uint32_t line;
    LaneMask lanes;
    uint64_t bytes;
    int32_t first;  // see ListedAccess
  };

  PatternObserver(const ObservedAccess& access, int32_t stride)
      : access_(access), stride_(stride) {}

  uint32_t form() const { return kForm != kAnyForm ? kForm : cell_ & kFormBits; }
  int32_t size() const { return 1 << form(); }
  bool is_dense() const { return stride_ == size(); }
  Cell RunOf(const Part& part) const {
    return cell_ - (Cell(part.first >> form()) << kThreadShift);
  }

  // These lie a stride apart.
  void ObserveLanes(LaneMask lanes) {
    const Address begin = access_.group.object->range.begin;
    while (lanes != 0) {
      const int lane = FirstLane(lanes);
      const uint64_t offset = access_.group.offsets[lane];
      const uint64_t position = begin % ShadowLine::kBytes + offset;
      const int32_t byte = position % ShadowLine::kBytes;
      const Part part = PartAt(ShadowChunk::LineAt(position), byte, lanes);
      lanes &= ~part.lanes;
      if (!kStores && races_.covered_reads.Has(begin + offset - byte, part.bytes)) continue;
      const uint64_t number = position / ShadowChunk::kBytes;
      if (std::exchange(number_, number) != number)
        chunk_ = &lock_.Take(shadow_.ChunkAt(table_, number, arena_));
      if (!TryToRecord(part)) {
        left_ |= part.lanes;
      } else if (kStores) {
        Store(part.lanes, offset - int64_t{stride_ * lane});
      }
    }
  }

  // The first of the lanes is at this byte.
  Part PartAt(uint32_t line, int32_t byte, LaneMask lanes) const {
    const int lowest = FirstLane(lanes);
    Part part{line, 0, 0, byte - stride_ * lowest};
    if (is_dense()) {
      const uint32_t room = std::min<uint32_t>((ShadowLine::kBytes - byte) >> form(), kLanes);
      uint32_t within = lanes >> lowest & ((uint64_t{1} << room) - 1);
      part.lanes = within << lowest;
      for (; within != 0; within >>= 8, byte += 8 << form())
        part.bytes |= kBytesOfLanes[form()][within % 256] << byte;
      return part;
    }
    for (const int lane : Lanes(lanes)) {
      const uint32_t start = part.first + stride_ * lane;
      if (start >= ShadowLine::kBytes) break;
      part.lanes |= LaneBit(lane);
      part.bytes |= LowBits(size()) << start;
    }
    return part;
  }

  bool TryToRecord(const Part& part) {
    ShadowChunk& chunk = *chunk_;
    if (chunk.lists != nullptr && chunk.lists->IsClosed(part.line)) return false;
    const LineList* const list = chunk.ListOf(part.line);
    uint64_t written = 0;
    for (const int plane : Lanes(chunk.used & access_.rivals)) {
      const ShadowLine& line = chunk.planes[plane][part.line];
      if ((line.bytes & part.bytes) == 0) continue;
      if ((plane != kReadPlane && plane != kWritePlane) || !IsOrdered(line, part)) return false;
      if (plane == kWritePlane) written = line.bytes & part.bytes;
    }
    if (list != nullptr) written |= list->written & part.bytes;
    // The load of a read-modify-write races with all that the overwritten store would.
    const bool compares_values = kStores && written != 0 && !access_.read_modify_write;
    if (compares_values && list == nullptr) return false;

    if (list == nullptr || ((list->read | list->written) & part.bytes) == 0) {
      if (!compares_values && TryToJoinRun(part, written)) return true;
    } else if ((kStores || written != 0) && !IsOrdered(*list, part)) {
      return false;
    }
    const uint64_t changed = compares_values ? ChangedBytes(part) : 0;
    const uint32_t entries = changed != 0 && changed != part.bytes ? 2 : 1;
    if (list != nullptr && list->length + entries > LineList::kLongest) return false;
    if (changed != 0) List(part, changed, /*overwrites=*/true);
    if (changed != part.bytes) List(part, part.bytes & ~changed, /*overwrites=*/false);
    return true;
  }

  uint64_t ChangedBytes(const Part& part) const {
    uint64_t changed = 0;
    for (const int lane : Lanes(part.lanes)) {
      if (!SameElement(access_.group.At(lane), access_.values + (lane << form()), size()))
        changed |= LowBits(size()) << (part.first + stride_ * lane);
    }
    return changed;
  }

  void List(const Part& part, uint64_t bytes, bool overwrites) {
    if (chunk_->lists == nullptr) chunk_->lists = new (arena_.Allocate<LineLists>()) LineLists;
    chunk_->lists->Add(part.line,
                       {.cell = cell_,
                        .bytes = bytes,
                        .barrier = races_.order.barrier(),
                        .first = int16_t(part.first),
                        .stride = int8_t(stride_),
                        .stores = kStores,
                        .overwrites = overwrites},
                       arena_);
  }

  // `written` are those of its bytes that have a store in the planes.
  bool TryToJoinRun(const Part& part, uint64_t written) {
    if (!is_dense() || (!kStores && written != 0 && written != part.bytes)) return false;
    ShadowLine& latest = chunk_->LineOf(kPlane, part.line, arena_);
    const Cell run = RunOf(part) | (!kStores && written != 0 ? kAfterStore : 0);
    const bool fits =
        latest.is_run() && (latest.bytes == 0 || latest.run() == run ||
                            ((latest.bytes & ~part.bytes) == 0 && IsOrdered(latest, part)));
    if (fits) latest.Put(run, part.bytes, arena_);
    return fits;
  }

  // In these two, false leaves it open.
  bool IsOrdered(const ShadowLine& line, const Part& part) const {
    return line.is_run() &&
           (order_.IsBehindBarrier(line.run(), cell_) ||
            (is_dense() && line.form() == form() && order_.HaveOneThread(line.run(), RunOf(part))));
  }
  bool IsOrdered(const LineList& list, const Part& part) const {
    for (const ListedAccess* each = list.latest; each != nullptr; each = each->earlier) {
      const uint64_t shared = each->bytes & part.bytes;
      if (shared == 0 || !(kStores || each->stores) || order_.IsBehindBarrier(each->cell, cell_))
        continue;
      if (!order_.HaveOneThread(each->cell, cell_)) return false;
      if (each->first == part.first && each->stride == stride_) continue;
      // A single lane says nothing of its stride.
      const int lane = FirstLane(part.lanes);
      if (part.lanes != LaneBit(lane) || each->LaneAt(std::countr_zero(shared)) != lane ||
          each->LaneAt(std::bit_width(shared) - 1) != lane) {
        return false;
      }
    }
    return true;
  }

  void Store(LaneMask lanes, uint64_t offset_of_lane_0) const {
    std::byte* const data = access_.group.object->data;
    const std::byte* const values = access_.values;
    const int64_t stride = stride_;
    const int lowest = FirstLane(lanes);
    const uint32_t length = std::popcount(lanes) << form();
    if (is_dense() && length >= kPiece &&
        std::countr_one(lanes >> lowest) == std::popcount(lanes)) {
      std::byte* const to = data + (offset_of_lane_0 + (lowest << form()));
      const std::byte* const from = values + (lowest << form());
      for (uint32_t done = 0; done < length - kPiece; done += kPiece)
        std::memcpy(to + done, from + done, kPiece);
      std::memcpy(to + length - kPiece, from + length - kPiece, kPiece);
      return;
    }
    WithConstantSize(size(), [&](size_t bytes) {
      for (const int lane : Lanes(lanes))
        std::memcpy(data + (offset_of_lane_0 + stride * lane), values + lane * bytes, bytes);
    });
  }

  const ObservedAccess& access_;
  const int32_t stride_;
  const Cell cell_ = access_.cell;
  const SimpleOrder order_{access_};
  BlockRaces& races_ = access_.block.races;
  const GlobalShadow& shadow_ = access_.block.launch().races.shadow;
  ShadowArena& arena_ = GlobalArenaOf(access_.block);
  uint64_t* const table_ = GlobalShadow::TableOf(*access_.group.object);
  GlobalShadow::Lock lock_;
  uint64_t number_ = ~uint64_t{0};  // of the chunk that is locked
  ShadowChunk* chunk_ = nullptr;
  LaneMask left_ = 0;
};

template <uint32_t kForm>
LanesObserved ObservePatternsWithForm(const ObservedAccess& access, int32_t stride) {
  return access.values != nullptr ? Vectorised<PatternObserver<kForm, true>>()(access, stride)
                                  : Vectorised<PatternObserver<kForm, false>>()(access, stride);
}

}  // namespace

int32_t ShortStrideOf(const AccessGroup& group) {
  const int first = FirstLane(group.lanes);
  const int last = std::bit_width((group.lanes >> first & 0xFF) >> 1) + first;
  if (last - first <= 2) return 0;
  const auto distance = int64_t(group.offsets[last] - group.offsets[first]);
  if (distance == int64_t{last - first} * group.bytes) return int32_t(group.bytes);
  if (std::abs(distance) > (last - first) * kLongestStride) return 0;
  const int32_t stride = int32_t(distance) / (last - first);
  const int second = FirstLane(group.lanes & ~LaneBit(first));
  const bool holds =
      stride * (last - first) == distance && stride % int32_t(group.bytes) == 0 &&
      int64_t(group.offsets[second] - group.offsets[first]) == stride * (second - first);
  return holds ? stride : 0;
}

LanesObserved ObservePatterns(const ObservedAccess& access, int32_t stride) {
  const KernelCode& code = access.block.launch().code;
  // A list that is put into the planes later knows nothing of hand-overs.
  if (!IsWeak(access) || code.releases || code.uses_cluster)
    return {access.group.lanes, /*is_settled=*/true};
  return (access.cell & kFormBits) == kWordForm ? ObservePatternsWithForm<kWordForm>(access, stride)
                                                : ObservePatternsWithForm<kAnyForm>(access, stride);
}

}  // namespace cudacheck::engine
