#include "engine/checks/global_races.h"

namespace cudacheck::engine {

static_assert(ShadowChunk::kThreadShift == ShadowChunk::kCoverageShift + kCoverageBits);

bool EvictsWrite(const Warp& warp, const AccessInfo& access, uint16_t detail) {
  if (access.kind == AccessKind::kWrite) return true;
  const LaunchState& launch = *warp.launch;
  const uint32_t epoch_bits = launch.global_shadow.epoch_bits;
  const AccessInfo& earlier = launch.code.global_sites.AccessOf(detail >> epoch_bits);
  // Two atomics never race. A plain load does race with another thread's atomic, because it may see
  // the value from before or after the update. So the load is the one to remember.
  if (access.kind == AccessKind::kRead)
    return !access.only_steers && earlier.kind == AccessKind::kAtomic;
  // In a grid of one block, a store before the barrier happens before every thread's atomic.
  const bool before_barrier = (detail & LowBits(epoch_bits)) < warp.block->global_clock.barrier();
  return !IsPlainStore(earlier) || (launch.blocks == 1 && before_barrier);
}

std::optional<uint32_t> CheckCell(const LaneAccess& access, uint32_t stamp, uint16_t detail) {
  const Warp& warp = access.warp;
  const AccessInfo& info = access.op.info->access;
  const bool reads = info.kind == AccessKind::kRead,
             was_write = (stamp & ShadowChunk::kWriteBit) != 0;
  const uint32_t coverage = CoverageOf(access.group.offsets[access.lane], access.group.bytes);
  // A read evicts a read. But the load of a read-modify-write leaves a concurrent read in place,
  // because that is the one with which its store will race.
  if (reads && !was_write && !info.read_modify_write) return coverage;

  const LaunchState& launch = *warp.launch;
  const GlobalShadow& shadow = launch.global_shadow;
  const uint32_t site = detail >> shadow.epoch_bits, epoch = detail & LowBits(shadow.epoch_bits);
  const uint32_t grid_thread = (stamp >> ShadowChunk::kThreadShift) - 1;
  EarlierAccess earlier{launch.code.global_sites.AccessOf(site),
                        launch.code.global_sites.OpOf(site), grid_thread / launch.threads_per_block,
                        grid_thread % launch.threads_per_block,
                        uint32_t(stamp >> ShadowChunk::kCoverageShift & LowBits(kCoverageBits))};
  if (earlier.op == &access.op && info.kind == AccessKind::kAtomic) return std::nullopt;
  const RaceClock& clock = warp.block->global_clock;
  if (earlier.block == warp.block->index() % shadow.block_period) {
    earlier.block = warp.block->index();
    if (clock.HappensBefore(epoch, earlier.thread, warp.Thread(access.lane))) {
      if (was_write && !reads && !EvictsWrite(warp, info, detail)) return std::nullopt;
      return CoverageOfRepeat(access);
    }
  } else if (uint32_t* releases = shadow.last_releases.IfPresent();
             releases && clock.has_acquired()) {
    // Between blocks, any release after the earlier access and any acquire by this block will do.
    if (epoch < std::atomic_ref(releases[earlier.block]).load()) return coverage;
  }
  if ((was_write || !reads) && CoveragesOverlap(coverage, earlier.coverage))
    JudgeRace(access, earlier);
  if (reads) return std::nullopt;
  return CoverageOfRepeat(access);
}

}  // namespace cudacheck::engine
