#include "device/cpu/engine/checks/shared_races.h"

#include <algorithm>

#include "device/cpu/engine/checks/race_rules.h"
#include "device/cpu/engine/run/block.h"
#include "device/cpu/engine/run/launch_state.h"

namespace cudacheck::cpu {
namespace {

constexpr uint32_t kThreadBits = 10, kLastTime = (1 << (32 - kThreadBits)) - 1;
constexpr uint32_t kListLength = 512;

uint32_t TimeOf(uint32_t stamp) { return stamp >> kThreadBits; }
uint32_t ThreadOf(uint32_t stamp) { return stamp & LowBits(kThreadBits); }

bool Ordered(const RaceClock& clock, uint32_t earlier, uint32_t stamp) {
  return clock.Orders(TimeOf(earlier), ThreadOf(earlier), ThreadOf(stamp));
}

// Whether each of 32 words in a row is old, or has its own lane's stamp.
bool OldOrOwn(const uint32_t* stamps, uint32_t first_stamp, const RaceClock& clock) {
  const int32_t barrier = clock.barrier();
  uint32_t foreign = 0;
  for (uint32_t lane = 0; lane < kLanes; ++lane) {
    const uint32_t recent = -uint32_t(int32_t(TimeOf(stamps[lane])) >= barrier);
    foreign |= recent & (stamps[lane] ^ (first_stamp + lane));
  }
  return ThreadOf(foreign) == 0;
}

void StampRow(uint32_t* stamps, uint16_t* details, uint32_t first_stamp, uint16_t detail) {
  for (uint32_t lane = 0; lane < kLanes; ++lane) stamps[lane] = first_stamp + lane;
  std::fill_n(details, kLanes, detail);
}

SiteNumbers& Sites(const Warp& warp) { return warp.launch->code.site_numbers[1]; }

uint32_t StampOf(Warp& warp) {
  return warp.block->shared_clock.Stamp(kLastTime) << kThreadBits | warp.Thread(0);
}

Verdict Judge(Warp& warp, const Op& op, const AccessGroup& group, int lane, const std::byte* stored,
              uint32_t stamp, uint16_t detail) {
  if (!PartsOverlap(detail & 7, PartOf(group.offsets[lane], group.bytes)))
    return Verdict::kHarmless;
  return JudgeRace(
      warp, op, group, lane, stored,
      {Sites(warp).OpOf(detail >> 3), warp.block->index(), ThreadOf(stamp), detail & 7u});
}

}  // namespace

void SharedRaces::Prepare(const SharedMemory& shared) {
  if (last_write_.size() < shared.slots()) last_write_.resize(shared.slots());
  if (writes_.stamps.size() >= shared.bytes() / 4) return;
  for (Plane* plane : {&writes_, &reads_}) {
    plane->stamps.resize(shared.bytes() / 4);
    plane->details.resize(shared.bytes() / 4);
  }
}

// Time goes on from block to block, which makes the stamps old without touching them.
void SharedRaces::StartBlock(RaceClock& clock) {
  if (clock.now() > kLastTime / 2) {
    clock.Reset();
    for (auto* times : {&writes_.stamps, &reads_.stamps, &last_write_})
      std::ranges::fill(*times, 0);
  }
  clock.OnBarrier();
  OnBarrier();
}

// A word keeps its last reader, but one that is about to write it yields to any other.
void SharedRaces::Record(const Read& read, const RaceClock& clock) {
  const uint32_t first_word = read.offsets[0] / 4;
  const uint16_t site = read.site << 3;
  if (read.contiguous && OldOrOwn(&reads_.stamps[first_word], read.stamp, clock)) {
    return StampRow(&reads_.stamps[first_word], &reads_.details[first_word], read.stamp,
                    site | kWholeWord);
  }
  for (const int lane : Lanes(read.lanes)) {
    const uint32_t offset = read.offsets[lane];
    for (uint32_t word = offset / 4; 4 * word < offset + read.bytes; ++word) {
      if (read.yields && !Ordered(clock, reads_.stamps[word], read.stamp + lane)) continue;
      reads_.stamps[word] = read.stamp + lane;
      reads_.details[word] = site | PartOf(offset, read.bytes);
    }
  }
}

void SharedRaces::RecordListed(const RaceClock& clock) {
  for (uint32_t i = 0; i < listed_; ++i) Record(list_[i], clock);
  listed_ = 0;
}

void SharedRaces::OnRead(Warp& warp, const Op& op, const AccessGroup& group) {
  Block& block = *warp.block;
  const RaceClock& clock = block.shared_clock;
  if (listed_ == list_.size()) {
    if (listed_ == kListLength) {
      RecordListed(clock);
    } else {
      list_.emplace_back();
    }
  }
  Read& read = list_[listed_++];
  const uint32_t base = block.shared.OffsetOf(*group.object);
  for (int lane = 0; lane < kLanes; ++lane) read.offsets[lane] = base + group.offsets[lane];
  read.lanes = group.lanes;
  read.stamp = StampOf(warp);
  read.site = Sites(warp).NumberOf(op, SiteNumbers::kMostBits);
  read.bytes = group.bytes;
  read.contiguous = group.contiguous && group.bytes == 4;
  read.yields = op.info->access.updates;
  if (last_write_[block.shared.SlotOf(*group.object)] < clock.barrier()) return;

  if (read.contiguous && OldOrOwn(&writes_.stamps[read.offsets[0] / 4], read.stamp, clock)) return;
  for (const int lane : Lanes(group.lanes)) {
    const uint32_t offset = read.offsets[lane];
    for (uint32_t word = offset / 4; 4 * word < offset + group.bytes; ++word) {
      if (Ordered(clock, writes_.stamps[word], read.stamp + lane)) continue;
      Judge(warp, op, group, lane, nullptr, writes_.stamps[word], writes_.details[word]);
    }
  }
}

void SharedRaces::OnWrite(Warp& warp, const Op& op, const AccessGroup& group,
                          const Payload* payload) {
  Block& block = *warp.block;
  const RaceClock& clock = block.shared_clock;
  RecordListed(clock);
  const uint32_t stamp = StampOf(warp), base = block.shared.OffsetOf(*group.object);
  const uint16_t site = Sites(warp).NumberOf(op, SiteNumbers::kMostBits) << 3;
  last_write_[block.shared.SlotOf(*group.object)] = TimeOf(stamp);
  if (group.contiguous && group.bytes == 4) {
    const uint32_t word = (base + group.offsets[0]) / 4;
    if (OldOrOwn(&writes_.stamps[word], stamp, clock) &&
        OldOrOwn(&reads_.stamps[word], stamp, clock)) {
      StampRow(&writes_.stamps[word], &writes_.details[word], stamp, site | kWholeWord);
      if (payload != nullptr) Commit(group, *payload);
      return;
    }
  }
  for (const int lane : Lanes(group.lanes)) {
    const std::byte* stored = payload != nullptr ? payload->Of(lane) : nullptr;
    const uint32_t offset = base + group.offsets[lane];
    for (uint32_t word = offset / 4; 4 * word < offset + group.bytes; ++word) {
      uint32_t part = PartOf(offset, group.bytes);
      const bool same_atomic = stored == nullptr && (writes_.details[word] & ~7) == site;
      if (!same_atomic && !Ordered(clock, writes_.stamps[word], stamp + lane) &&
          Judge(warp, op, group, lane, stored, writes_.stamps[word], writes_.details[word]) ==
              Verdict::kAgrees) {
        part = kAgreed;
      }
      if (!Ordered(clock, reads_.stamps[word], stamp + lane)) {
        Judge(warp, op, group, lane, stored, reads_.stamps[word], reads_.details[word]);
      }
      writes_.stamps[word] = stamp + lane;
      writes_.details[word] = site | part;
    }
    if (stored != nullptr) CopyElement(group.At(lane), stored, group.bytes);
  }
}

}  // namespace cudacheck::cpu
