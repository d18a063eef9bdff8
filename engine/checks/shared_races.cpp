#include "engine/checks/shared_races.h"

#include <algorithm>
#include <utility>

namespace cudacheck::engine {
namespace {

using ListedRead = SharedShadow::ListedRead;

constexpr uint32_t kMostListedReads = 512;

void FillOffsets(ListedRead& read) {
  if (read.halves == Halves::kScattered) return;
  const uint32_t step =
      std::exchange(read.halves, Halves::kScattered) == Halves::kUniform ? 0 : read.bytes;
  const uint32_t low = read.offsets[0], high = read.offsets[kHalfWarp];
  for (uint32_t i = 0; i < kHalfWarp; ++i) {
    read.offsets[i] = low + i * step;
    read.offsets[kHalfWarp + i] = high + i * step;
  }
}

// A cell keeps the last read. But the load of a read-modify-write leaves a concurrent read in
// place, because that is the one with which its store will race.
template <uint32_t kBytes>
void RecordLanes(SharedShadow& shadow, const ListedRead& read) {
  uint32_t* const stamps = shadow.reads.stamps.data();
  uint16_t* const details = shadow.reads.details.data();
  const RaceClock& clock = shadow.clock;
  const uint32_t bytes = SizeOf<kBytes>(read), first_stamp = read.stamp,
                 site = read.site << kCoverageBits;
  const uint32_t barrier = read.read_modify_write ? clock.barrier() : ~0u;
  const bool has_warp_order = clock.has_warp_order();
  for (const int lane : Lanes(read.lanes)) {
    const uint32_t offset = read.offsets[lane], stamp = first_stamp + lane;
    for (uint32_t i = 0; i < (bytes + 3) / 4; ++i) {
      const uint32_t word = offset / 4 + i, earlier = stamps[word];
      bool keeps = IsForeign(earlier, stamp, barrier);
      if (has_warp_order && keeps)
        keeps = !clock.HappensBefore(EpochOf(earlier), ThreadOf(earlier), ThreadOf(stamp));
      const uint32_t kept = -uint32_t(keeps);
      stamps[word] = (earlier & kept) | (stamp & ~kept);
      details[word] = (details[word] & kept) | ((site | CoverageOf(offset, bytes)) & ~kept);
    }
  }
}

void RecordRead(SharedShadow& shadow, ListedRead& read) {
  const uint32_t word = read.offsets[0] / 4;
  if (read.is_row && (!read.read_modify_write ||
                      NoneForeign(&shadow.reads.stamps[word], read.stamp, shadow.clock))) {
    StampRow(&shadow.reads.stamps[word], read.stamp);
    std::fill_n(&shadow.reads.details[word], kLanes, read.site << kCoverageBits | kWholeWord);
    return;
  }
  FillOffsets(read);
  if (read.bytes == 4) return RecordLanes<4>(shadow, read);
  if (read.bytes == 1) return RecordLanes<1>(shadow, read);
  RecordLanes<0>(shadow, read);
}

}  // namespace

[[gnu::noinline]] void CheckSharedCell(const LaneAccess& access, uint32_t stamp, uint16_t detail) {
  const Block& block = *access.warp.block;
  if (block.shared_shadow.clock.HappensBefore(EpochOf(stamp), ThreadOf(stamp),
                                              access.warp.Thread(access.lane)))
    return;
  const SharedSites& sites = block.launch().code.shared_sites;
  const uint32_t site = detail >> kCoverageBits;
  JudgeRace(access, {sites.AccessOf(site), sites.OpOf(site), block.index(), ThreadOf(stamp),
                     CoverageIn(detail)});
}

[[gnu::noinline]] void RecordListedReads(SharedShadow& shadow) {
  for (uint32_t i = 0; i < shadow.listed; ++i) RecordRead(shadow, shadow.list[i]);
  shadow.listed = 0;
}

[[gnu::noinline]] void ObserveSharedRead(Warp& warp, const Op& op, const AccessGroup& group) {
  Block& block = *warp.block;
  SharedShadow& shadow = block.shared_shadow;
  if (shadow.listed == shadow.list.size()) {
    if (shadow.listed == kMostListedReads) {
      RecordListedReads(shadow);
    } else {
      shadow.list.emplace_back();
    }
  }
  ListedRead& read = shadow.list[shadow.listed++];
  const uint32_t base = block.shared.OffsetOf(*group.object);
  read.halves = group.halves;
  if (group.halves == Halves::kScattered) {
    for (int lane = 0; lane < kLanes; ++lane) read.offsets[lane] = base + group.offsets[lane];
  } else {
    read.offsets[0] = base + group.offsets[0];
    read.offsets[kHalfWarp] = base + group.offsets[kHalfWarp];
  }
  read.lanes = group.lanes;
  read.stamp = FirstStampOf(warp);
  read.site = warp.launch->code.shared_sites.NumberOf(op);
  read.bytes = group.bytes;
  read.is_row = group.contiguous && group.bytes == 4;
  read.read_modify_write = op.info->access.read_modify_write;

  const uint32_t barrier = shadow.clock.barrier(), bytes = group.bytes, stamp = read.stamp;
  if (shadow.last_writes[block.shared.SlotOf(*group.object)] < barrier) return;
  const uint32_t* const stamps = shadow.writes.stamps.data();
  const uint16_t* const details = shadow.writes.details.data();
  if (read.is_row && NoneForeign(&stamps[read.offsets[0] / 4], stamp, shadow.clock)) return;
  FillOffsets(read);
  for (uint32_t i = 0; i < (bytes + 3) / 4; ++i) {
    for (const int lane : Lanes(group.lanes)) {
      const uint32_t offset = read.offsets[lane], word = offset / 4 + i;
      if (MayConflict(stamps[word], details[word], stamp + lane, CoverageOf(offset, bytes),
                      barrier)) [[unlikely]] {
        CheckSharedCell({warp, op, group, lane, nullptr}, stamps[word], details[word]);
      }
    }
  }
}

}  // namespace cudacheck::engine
