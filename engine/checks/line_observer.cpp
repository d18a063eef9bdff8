#include "engine/checks/line_observer.h"

#include <algorithm>
#include <cstring>

#include "engine/code/dispatch.h"
#include "engine/run/cluster.h"
#include "engine/run/launch_state.h"

namespace cudacheck::engine {
namespace {

// A span's part of a line of the shadow.
struct LinePart {
  ShadowChunk& chunk;
  uint32_t line;
  uint64_t bytes;
  Cell run;  // of the access at hand

  ShadowLine& In(int plane) const { return chunk.planes[plane][line]; }
  uint64_t BytesIn(int plane) const { return chunk.BytesOf(plane, line) & bytes; }
  LinePart Only(uint64_t some) const { return {chunk, line, some, run}; }
};

// For one access of one warp. kForm is that of its cells, or kAnyForm.
template <Space kSpace, uint32_t kForm>
class LineObserver {
 public:
  explicit LineObserver(const ObservedAccess& access) : access_(access) {}

  bool Run() {
    const AccessGroup& group = access_.group;
    GlobalShadow::Lock lock;
    Cursor cursor{lock};
    if (group.halves == Halves::kContiguous) {
      const uint32_t length = group.contiguous ? kLanes : kHalfWarp;
      for (uint32_t lane = 0; lane < kLanes;) {
        const uint64_t offset = group.offsets[lane & kHalfWarp] + (lane % kHalfWarp << form());
        const uint32_t lanes = std::min(length - (lane & (length - 1)), LanesLeftInLine(offset));
        Observe(cursor, {int(lane), lanes, offset});
        lane += lanes;
      }
      return is_settled_;
    }
    const bool is_uniform = group.halves == Halves::kUniform;
    const int position_bits = is_uniform ? kHalfWarp : kLanes - 1;
    for (uint64_t left = is_uniform ? UniformLanes() : group.lanes; left != 0;) {
      const int first = std::countr_zero(left);
      const uint64_t* const offsets = &group.offsets[first & position_bits];
      const uint32_t most = is_uniform ? 1
                                       : std::min<uint32_t>(std::countr_one(left >> first),
                                                            LanesLeftInLine(offsets[0]));
      uint32_t lanes = 1;
      while (lanes < most && offsets[lanes] == offsets[lanes - 1] + size()) ++lanes;
      Observe(cursor, {first, lanes, offsets[0]});
      left &= ~uint64_t{0} << (first + lanes);
    }
    return is_settled_;
  }

 private:
  struct Cursor {
    GlobalShadow::Lock& lock;
    uint64_t number = ~uint64_t{0};
    ShadowChunk* chunk = nullptr;
  };

  uint32_t form() const { return kForm != kAnyForm ? kForm : access_.cell & kFormBits; }
  uint32_t size() const { return 1 << form(); }
  uint32_t LanesLeftInLine(uint64_t offset) const {
    return (ShadowLine::kBytes - (origin_ + offset) % ShadowLine::kBytes) >> form();
  }

  // Where lanes that know the same load one element, any two of them stand for all.
  LaneMask UniformLanes() const {
    if (access_.values != nullptr || races_.order.HasLaneOrder(warp_) || !races_.agreeing.empty())
      return kAllLanes;
    const Row<uint64_t>& offsets = access_.group.offsets;
    return LaneBit(0) | LaneBit(kLanes - 1) |
           (offsets[0] != offsets[kHalfWarp] ? 3u << (kHalfWarp - 1) : 0);
  }

  ShadowChunk& Reach(Cursor& cursor, uint64_t number) const {
    if (kSpace == Space::kShared) return owner_.races.shared.chunks[number];
    if (std::exchange(cursor.number, number) != number)
      cursor.chunk = &cursor.lock.Take(launch_.races.shadow.ChunkAt(table_, number, arena_));
    return *cursor.chunk;
  }

  [[gnu::always_inline]] void Observe(Cursor& cursor, LaneSpan span) {
    const uint64_t position = origin_ + span.offset;
    const uint32_t byte = position % ShadowLine::kBytes, length = span.lanes << form();
    const uint64_t bytes = ~uint64_t{0} >> (ShadowLine::kBytes - length) << byte;
    const Address line_address = access_.group.object->range.begin + span.offset - byte;
    if (may_be_covered_ && races_.covered_reads.Has(line_address, bytes)) return;
    const LinePart part{Reach(cursor, position / ShadowChunk::kBytes),
                        ShadowChunk::LineAt(position), bytes,
                        access_.cell + ((Cell(span.lane) - (byte >> form())) << kThreadShift)};
    const bool is_single = span.lanes == 1;
    if (kSpace == Space::kGlobal && part.chunk.ListOf(part.line) != nullptr) [[unlikely]]
      part.chunk.lists->Close(part.line, part.chunk, launch_.races.format, arena_);

    bool has_rivals = false, is_suspect = false;
    for (const int plane : Lanes(part.chunk.used & access_.rivals)) {
      const ShadowLine& line = part.In(plane);
      if ((line.bytes & bytes) == 0) continue;
      has_rivals = true;
      is_suspect |= !IsSimplyOrdered(line, part, is_single);
    }
    if (is_suspect) [[unlikely]] {
      CompareWithLine(access_, span, part.chunk, position % ShadowChunk::kBytes);
    }

    const int plane = ShadowChunk::PlaneOf(access_.kind);
    const uint64_t written = part.BytesIn(kWritePlane);
    // The load of a read-modify-write races with all that the overwritten store would.
    if (plane == kWritePlane && !read_modify_write_) {
      is_settled_ &= written == bytes;
      if (written != 0) is_settled_ &= KeepOverwritten(part.Only(written), span);
    }
    ShadowLine& latest = part.chunk.LineOf(plane, part.line, arena_);
    if (const uint64_t displaced = latest.bytes & bytes; displaced != 0) {
      // Only the two planes of stores must be concurrent, for ReadsOwnValue.
      const bool displaces_nothing = plane == kWritePlane
                                         ? !is_suspect && part.BytesIn(plane + 1) == 0
                                         : IsSimplyOrdered(latest, part, is_single);
      if (!displaces_nothing) {
        const uint64_t distant = KeepFarthest(part.Only(displaced), plane, is_single);
        if (may_be_covered_ && !has_rivals && distant != 0)
          races_.covered_reads.Add(line_address, distant);
      }
    }
    if (plane >= kWritePlane || written == 0 || written == bytes) {
      const bool is_after_store = plane < kWritePlane && written != 0;
      latest.Put<kForm>(is_after_store ? part.run | kAfterStore : part.run, bytes, arena_);
    } else {
      PutPartlyAfterStore(latest, part, written, arena_);
    }
    if (access_.values == nullptr) return;
    std::byte* const to = access_.group.object->data + span.offset;
    const std::byte* const from = access_.values + (span.lane << form());
    if (length == ShadowLine::kBytes) {
      std::memcpy(to, from, ShadowLine::kBytes);
    } else if (length == ShadowLine::kBytes / 2) {
      std::memcpy(to, from, ShadowLine::kBytes / 2);
    } else {
      for (uint32_t done = 0; done < length; done += size())
        CopyElement(to + done, from + done, size());
    }
  }

  [[gnu::noinline]] static void PutPartlyAfterStore(ShadowLine& line, LinePart part,
                                                    uint64_t written, ShadowArena& arena) {
    line.Put(part.run, part.bytes & ~written, arena);
    line.Put(part.run | kAfterStore, written, arena);
  }

  // Whether the line has the same cell for all bytes of each element that the access has there.
  bool HasWholeElements(const ShadowLine& line) const { return line.grain() >= size(); }

  // Whether the same threads made the line's accesses to these bytes, or a barrier or a meeting of
  // their warp lies in between. False leaves it open.
  [[gnu::always_inline]] bool IsSimplyOrdered(const ShadowLine& line, const LinePart& part,
                                              bool is_single) const {
    const uint64_t bytes = line.bytes & part.bytes;
    const uint32_t first = std::countr_zero(bytes);
    const auto is_ordered = [&](uint32_t byte) {
      return order_.IsOrdered(line.At(byte), ShadowLine::CellOfRun(part.run, byte));
    };
    if (is_single && HasWholeElements(line)) return is_ordered(first);
    // Two such runs have one distance between their threads, so their ends tell it all.
    if (line.is_run() && (line.run() & kFormBits) == form()) {
      return order_.HaveOneThread(line.run(), part.run) ||
             (is_ordered(first) && is_ordered(std::bit_width(bytes) - 1));
    }
    if constexpr (kForm != kAnyForm) {
      if (HasWholeElements(line)) {
        if (HasOwnThreads(line, part)) return true;
        Distance any = kOrdered;
        for (const Distance distance : DistancesOf(line, part)) any |= distance;
        return any == kOrdered;
      }
    }
    return AreGrainsOrdered(order_, line, part.Only(bytes));
  }

  // Whether the access's threads have made those of the line, which must have whole elements.
  [[gnu::always_inline]] bool HasOwnThreads(const ShadowLine& line, const LinePart& part) const {
    const auto earlier = line.AllElements<kForm>();
    const auto later = ShadowLine::ElementsOfRun<kForm>(part.run);
    const uint64_t bytes = line.bytes & part.bytes;
    Cell differences = 0;
#pragma GCC unroll 4
    for (uint32_t i = 0; i < earlier.size(); ++i)
      differences |=
          (bytes & ShadowLine::kBytesOfElements<kForm>[i]) != 0 ? earlier[i] ^ later[i] : 0;
    return order_.HaveOneThread(differences, 0);
  }

  // By the simple order, for each element. The line must have whole ones.
  [[gnu::always_inline]] auto DistancesOf(const ShadowLine& line, const LinePart& part) const {
    const auto earlier = line.AllElements<kForm>();
    const auto later = ShadowLine::ElementsOfRun<kForm>(part.run);
    const uint64_t bytes = line.bytes & part.bytes;
    const SimpleOrder order = order_;
    std::array<Distance, earlier.size()> distances;
#pragma GCC unroll 4
    for (uint32_t i = 0; i < distances.size(); ++i) {
      const Distance has_cell = (bytes & ShadowLine::kBytesOfElements<kForm>[i]) != 0 ? -1 : 0;
      distances[i] = order.Between(earlier[i], later[i]) & has_cell;
    }
    return distances;
  }

  [[gnu::noinline]] static bool AreGrainsOrdered(SimpleOrder order, const ShadowLine& line,
                                                 LinePart part) {
    Distance distances = kOrdered;
    ForEachGrain(part.bytes, std::min(line.grain(), 1u << (part.run & kFormBits)),
                 [&](uint32_t byte, uint64_t) {
                   distances |= order.Between(line.At(byte), ShadowLine::CellOfRun(part.run, byte));
                 });
    return distances == kOrdered;
  }

  // A later store can agree only with those whose value is still in memory. The others move on.
  // True if these threads have moved their own already, as in a loop that stores again and again.
  [[gnu::always_inline]] bool KeepOverwritten(const LinePart& part, LaneSpan span) const {
    if (part.BytesIn(kOverwrittenPlane) == part.bytes) {
      const ShadowLine& kept = part.In(kOverwrittenPlane);
      bool is_own = order_.HaveOneMoment(kept.run(), part.run);
      if (!kept.is_run()) {
        is_own = true;
        ForEachGrain(part.bytes, kept.grain(), [&](uint32_t byte, uint64_t) {
          is_own &= order_.HaveOneMoment(kept.At(byte), ShadowLine::CellOfRun(part.run, byte));
        });
      }
      if (is_own) return true;
    }
    uint64_t changed = 0;
    for (uint32_t i = 0; i < span.lanes; ++i) {
      const uint64_t offset = span.offset + (i << form());
      const bool differs = !SameElement(access_.group.object->data + offset,
                                        access_.values + ((span.lane + i) << form()), size());
      changed |= (differs ? LowBits(size()) : 0) << (origin_ + offset) % ShadowLine::kBytes;
    }
    for (const int i : {0, 1}) {
      const uint64_t moved = changed & part.chunk.BytesOf(kWritePlane + i, part.line);
      if (moved == 0) continue;
      ShadowLine& from = part.In(kWritePlane + i);
      Copy(part.chunk.LineOf(kOverwrittenPlane + i, part.line, arena_), from, moved);
      from.bytes &= ~moved;
    }
    return false;
  }

  [[gnu::noinline]] static bool HappensBefore(const ObservedAccess& access, Cell earlier,
                                              Cell later) {
    return access.block.races.order.HappensBefore(
        access.block.launch().races.format.MomentOf(earlier), later >> kThreadShift);
  }

  [[gnu::always_inline]] Distance DistanceAt(const ShadowLine& line, uint32_t byte,
                                             Cell run) const {
    if ((line.bytes >> byte & 1) == 0) return kOrdered;
    const Cell earlier = line.At(byte), later = ShadowLine::CellOfRun(run, byte);
    const Distance distance = order_.Between(earlier, later);
    return has_simple_order_ || distance == kOrdered || !HappensBefore(access_, earlier, later)
               ? distance
               : kOrdered;
  }

  // The access is about to replace the latest of its class in these bytes. Leaves the farther of
  // the class's two in the second plane, or nothing if both happen before it. Gives the bytes where
  // that is another block's.
  [[gnu::always_inline]] uint64_t KeepFarthest(const LinePart& part, int plane,
                                               bool is_single) const {
    const ShadowLine& latest = part.In(plane);
    ShadowLine& other = part.chunk.LineOf(plane + 1, part.line, arena_);
    const uint64_t bytes = part.bytes, shared = other.bytes & bytes;
    uint64_t moved = 0, dropped = 0, distant = 0;
    const auto choose = [&](Distance displaced, Distance kept, uint64_t some) {
      moved |= displaced > kept ? some : 0;
      dropped |= (displaced | kept) == kOrdered ? some : 0;
      distant |= std::max(displaced, kept) == kOtherBlock ? some : 0;
    };
    const auto choose_at = [&](uint32_t byte, uint64_t some) {
      choose(DistanceAt(latest, byte, part.run), DistanceAt(other, byte, part.run), some);
    };
    const uint32_t first = std::countr_zero(bytes), last = std::bit_width(bytes) - 1;
    // A run of this size spans two warps at most, so its ends tell whether it is all alike.
    const auto is_alike = [&](const ShadowLine& line) {
      return (line.run() & kFormBits) == form() &&
             DistanceAt(line, first, part.run) == DistanceAt(line, last, part.run);
    };
    if (is_single ? HasWholeElements(latest) &&
                        (shared == 0 || (shared == bytes && HasWholeElements(other)))
                  : is_alike(latest) && (shared == 0 || (shared == bytes && is_alike(other)))) {
      choose_at(first, bytes);
    } else if (kForm != kAnyForm && has_simple_order_ && HasWholeElements(latest) &&
               HasWholeElements(other)) {
      if constexpr (kForm != kAnyForm) {
        const auto displaced = DistancesOf(latest, part), kept = DistancesOf(other, part);
#pragma GCC unroll 4
        for (uint32_t i = 0; i < kept.size(); ++i)
          choose(displaced[i], kept[i], ShadowLine::kBytesOfElements<kForm>[i]);
        moved &= bytes;
        dropped &= bytes;
        distant &= bytes;
      }
    } else {
      const uint32_t grain = std::min(size(), latest.grain());
      ForEachGrain(bytes, other.bytes != 0 ? std::min(grain, other.grain()) : grain, choose_at);
    }
    other.bytes &= ~dropped;
    if (moved != 0) Copy(other, latest, moved);
    return distant;
  }

  [[gnu::always_inline]] void Copy(ShadowLine& to, const ShadowLine& from, uint64_t which) const {
    if constexpr (kForm != kAnyForm) {
      if (HasWholeElements(from) && ShadowLine::AreWholeElements(which, kForm)) {
        if (from.is_run()) return to.Put<kForm>(from.run(), which, arena_);
        if (HasWholeElements(to))
          return to.PutElements<kForm>(from.AllElements<kForm>(), which, arena_);
      }
    }
    to.CopyFrom(from, which, arena_);
  }

  const ObservedAccess& access_;
  LaunchState& launch_ = access_.block.launch();
  BlockRaces& races_ = access_.block.races;
  const uint32_t warp_ = access_.warp();
  const SimpleOrder order_{access_};
  const bool has_simple_order_ = races_.order.HasSimpleOrder(warp_);
  const bool read_modify_write_ = access_.read_modify_write;
  const bool may_be_covered_ = kSpace == Space::kGlobal && MayBeCovered(access_);
  // Of shared memory, the block that has it.
  Block& owner_ = kSpace == Space::kShared && launch_.distributes_shared
                      ? *access_.block.cluster().blocks()[RankOf(access_.group.object->range.begin)]
                      : access_.block;
  ShadowArena& arena_ =
      kSpace == Space::kShared ? owner_.races.shared.arena : GlobalArenaOf(access_.block);
  uint64_t* const table_ =
      kSpace == Space::kGlobal ? GlobalShadow::TableOf(*access_.group.object) : nullptr;
  // Where the object starts in its shadow, such that no aligned element lies in two lines.
  const uint64_t origin_ = kSpace == Space::kShared
                               ? owner_.shared.OffsetOf(*access_.group.object)
                               : access_.group.object->range.begin % ShadowLine::kBytes;
  bool is_settled_ = true;
};

template <Space kSpace, uint32_t kForm>
bool RunObserver(const ObservedAccess& access) {
  return LineObserver<kSpace, kForm>(access).Run();
}

}  // namespace

bool ObserveInGlobalLines(const ObservedAccess& access) {
  const uint32_t form = access.cell & kFormBits;
  if (form == kWordForm) return Vectorised<RunObserver<Space::kGlobal, kWordForm>>()(access);
  if (form == kPairForm) return Vectorised<RunObserver<Space::kGlobal, kPairForm>>()(access);
  return Vectorised<RunObserver<Space::kGlobal, kAnyForm>>()(access);
}

[[gnu::noinline, gnu::flatten]] void ObserveInSharedLines(const ObservedAccess& access) {
  RunObserver<Space::kShared, kAnyForm>(access);
}

}  // namespace cudacheck::engine
