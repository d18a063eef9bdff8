#include "engine/checks/run_observer.h"

#include "engine/code/dispatch.h"

namespace cudacheck::engine {
namespace {

constexpr uint64_t kWholeLine = ~uint64_t{0};

LanesObserved ObserveEachLine(const ObservedAccess& access) {
  const AccessGroup& group = access.group;
  LaunchRaces& races = access.block.launch().races;
  const uint32_t form = access.cell & kFormBits, lanes_each = ShadowLine::kBytes >> form;
  const int plane = ShadowChunk::PlaneOf(access.kind);
  const bool compares_values = plane == kWritePlane && !access.read_modify_write;
  const uint32_t planes = access.rivals | 1 << plane;
  // Of the class of stores, only the latest may be there.
  const uint32_t barred = plane != kWritePlane ? 0 : (compares_values ? 3 : 2) << kWritePlane;
  const Cell identity = kThreadBits | races.format.block_bits | kFormBits;
  const uint64_t origin = group.object->range.begin % ShadowLine::kBytes;
  uint64_t* const table = GlobalShadow::TableOf(*group.object);
  ShadowArena& arena = GlobalArenaOf(access.block);

  GlobalShadow::Lock lock;
  uint64_t number = ~uint64_t{0};
  ShadowChunk* chunk = nullptr;
  for (uint32_t lane = 0; lane < kLanes; lane += lanes_each) {
    const LanesObserved so_far{kAllLanes << lane, lane == 0 || !compares_values};
    if (plane < kWritePlane &&
        access.block.races.covered_reads.Has(group.AddressOf(lane), kWholeLine))
      return so_far;
    const uint64_t position = origin + group.offsets[lane];
    if (std::exchange(number, position / ShadowChunk::kBytes) != position / ShadowChunk::kBytes)
      chunk = &lock.Take(races.shadow.ChunkAt(table, number, arena));
    const uint32_t line = ShadowChunk::LineAt(position);
    if (chunk->ListOf(line) != nullptr) return so_far;
    const Cell run = access.cell + (Cell{lane} << kThreadShift);
    uint32_t met = 0;  // a bit for each plane
    for (const int each : Lanes(chunk->used & planes)) {
      const ShadowLine& earlier = chunk->planes[each][line];
      if (earlier.bytes == 0) continue;
      if (earlier.bytes != kWholeLine || ((earlier.run() ^ run) & identity) != 0) return so_far;
      met |= 1 << each;
    }
    if ((met & barred) != 0) return so_far;
    const bool is_after_store = plane < kWritePlane && HasLane(met, kWritePlane);
    chunk->LineOf(plane, line, arena)
        .Put(is_after_store ? run | kAfterStore : run, kWholeLine, arena);
    if (access.values != nullptr)
      std::memcpy(group.At(lane), access.values + (lane << form), ShadowLine::kBytes);
  }
  return {0, !compares_values};
}

}  // namespace

LanesObserved ObserveRuns(const ObservedAccess& access) {
  return Vectorised<ObserveEachLine>()(access);
}

}  // namespace cudacheck::engine
