#include "engine/run/shared_races.h"

#include <algorithm>
#include <utility>

#include "engine/run/block.h"
#include "engine/run/launch_state.h"
#include "engine/run/race_rules.h"

namespace cudacheck::engine {
namespace {

constexpr uint32_t kThreadBits = 10, kLastTime = (1 << (32 - kThreadBits)) - 1;
constexpr uint32_t kListLength = 512;

uint32_t TimeOf(uint32_t stamp) { return stamp >> kThreadBits; }
uint32_t ThreadOf(uint32_t stamp) { return stamp & LowBits(kThreadBits); }

// The quick half of the test for a race: another thread's stamp, made since the barrier.
[[gnu::always_inline]] inline bool IsForeign(uint32_t earlier, uint32_t stamp, uint32_t barrier) {
  const bool recent = TimeOf(earlier) >= barrier, other = ThreadOf(earlier ^ stamp) != 0;
  return recent & other;  // without a branch, so that it becomes vector code
}

[[gnu::always_inline]] inline bool Ordered(const RaceClock& clock, uint32_t earlier,
                                           uint32_t stamp) {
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

void StampRow(uint32_t* stamps, uint32_t first_stamp) {
  for (uint32_t lane = 0; lane < kLanes; ++lane) stamps[lane] = first_stamp + lane;
}

// Notes a store to 32 words in a row, before its bytes and its stamps are in place.
void DetailRow(uint16_t* __restrict details, uint16_t detail, const uint32_t* stamps,
               uint32_t since, const void* before, const void* after) {
  const auto *old = static_cast<const uint32_t*>(before),
             *fresh = static_cast<const uint32_t*>(after);
  for (uint32_t lane = 0; lane < kLanes; ++lane) {
    const bool written = int32_t(TimeOf(stamps[lane])) >= int32_t(since);
    details[lane] = detail | (-uint32_t(written) & -uint32_t(old[lane] == fresh[lane]) & kAgreed);
  }
}

SiteNumbers& Sites(const Warp& warp) { return warp.launch->code.site_numbers[1]; }

uint32_t StampOf(Warp& warp) {
  return warp.block->shared_clock.Stamp(kLastTime) << kThreadBits | warp.Thread(0);
}

uint32_t PartIn(uint16_t detail) { return detail & LowBits(kPartBits); }

// Where threads own single bytes of a word, the stamp alone is too often foreign to branch on.
[[gnu::always_inline]] inline bool MayRace(uint32_t earlier, uint16_t detail, uint32_t stamp,
                                           uint32_t part, uint32_t barrier) {
  const bool foreign = IsForeign(earlier, stamp, barrier);
  return foreign & (part == kWholeWord || PartsOverlap(PartIn(detail), part));
}

[[gnu::noinline]] void Judge(Warp& warp, const Op& op, const AccessGroup& group, int lane,
                             const std::byte* stored, uint32_t stamp, uint16_t detail) {
  if (warp.block->shared_clock.Orders(TimeOf(stamp), ThreadOf(stamp), warp.Thread(lane))) return;
  JudgeRace(warp, op, group, lane, stored,
            {Sites(warp).OpOf(detail >> kPartBits), warp.block->index(), ThreadOf(stamp),
             PartIn(detail)});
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
  block_start_ = clock.barrier();
  OnBarrier();
}

// A computation in place may leave what it has written as it is. A tile that is filled anew with
// the same values owes that to the test data, and still needs its barriers.
uint32_t SharedRaces::RewritesSince(const Op& op) const {
  return op.info->access.in_place ? block_start_ : kLastTime + 1;
}

void SharedRaces::Read::FillOffsets() {
  if (halves == Halves::kScattered) return;
  const uint32_t step = std::exchange(halves, Halves::kScattered) == Halves::kUniform ? 0 : bytes;
  const uint32_t low = offsets[0], high = offsets[kHalfWarp];
  for (uint32_t i = 0; i < kHalfWarp; ++i) {
    offsets[i] = low + i * step;
    offsets[kHalfWarp + i] = high + i * step;
  }
}

// A word keeps its last reader, but one that is about to write it yields to any other.
template <uint32_t kBytes>
void SharedRaces::RecordEach(const Read& read, const RaceClock& clock) {
  uint32_t* const stamps = reads_.stamps.data();
  uint16_t* const details = reads_.details.data();
  const uint32_t bytes = kBytes != 0 ? kBytes : read.bytes, stamp = read.stamp;
  const uint32_t site = read.site << kPartBits, barrier = read.yields ? clock.barrier() : ~0u;
  const bool fine = clock.is_fine();
  for (const int lane : Lanes(read.lanes)) {
    const uint32_t offset = read.offsets[lane], own = stamp + lane;
    for (uint32_t i = 0; i < (bytes + 3) / 4; ++i) {
      const uint32_t word = offset / 4 + i;
      bool keeps = IsForeign(stamps[word], own, barrier);
      if (fine && keeps) keeps = !Ordered(clock, stamps[word], own);
      const uint32_t kept = -uint32_t(keeps);
      stamps[word] = (stamps[word] & kept) | (own & ~kept);
      details[word] = (details[word] & kept) | ((site | PartOf(offset, bytes)) & ~kept);
    }
  }
}

void SharedRaces::Record(Read& read, const RaceClock& clock) {
  const uint32_t word = read.offsets[0] / 4;
  if (read.contiguous && (!read.yields || OldOrOwn(&reads_.stamps[word], read.stamp, clock))) {
    StampRow(&reads_.stamps[word], read.stamp);
    std::fill_n(&reads_.details[word], kLanes, read.site << kPartBits | kWholeWord);
    return;
  }
  read.FillOffsets();
  if (read.bytes == 4) {
    RecordEach<4>(read, clock);
  } else if (read.bytes == 1) {
    RecordEach<1>(read, clock);
  } else {
    RecordEach<0>(read, clock);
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
  read.halves = group.halves;
  if (group.halves == Halves::kScattered) {
    for (int lane = 0; lane < kLanes; ++lane) read.offsets[lane] = base + group.offsets[lane];
  } else {
    read.offsets[0] = base + group.offsets[0];
    read.offsets[kHalfWarp] = base + group.offsets[kHalfWarp];
  }
  read.lanes = group.lanes;
  read.stamp = StampOf(warp);
  read.site = Sites(warp).NumberOf(op, SiteNumbers::kMostBits);
  read.bytes = group.bytes;
  read.contiguous = group.contiguous && group.bytes == 4;
  read.yields = op.info->access.read_modify_write;
  if (last_write_[block.shared.SlotOf(*group.object)] < clock.barrier()) return;

  if (read.contiguous && OldOrOwn(&writes_.stamps[read.offsets[0] / 4], read.stamp, clock)) return;
  read.FillOffsets();
  const uint32_t* const stamps = writes_.stamps.data();
  const uint16_t* const details = writes_.details.data();
  const uint32_t barrier = clock.barrier(), bytes = group.bytes, stamp = read.stamp;
  for (uint32_t i = 0; i < (bytes + 3) / 4; ++i) {
    for (const int lane : Lanes(group.lanes)) {
      const uint32_t offset = read.offsets[lane], word = offset / 4 + i;
      if (MayRace(stamps[word], details[word], stamp + lane, PartOf(offset, bytes), barrier))
          [[unlikely]] {
        Judge(warp, op, group, lane, nullptr, stamps[word], details[word]);
      }
    }
  }
}

template <uint32_t kBytes>
void SharedRaces::WriteEach(Warp& warp, const Op& op, const AccessGroup& group,
                            const Payload* payload, uint32_t stamp, uint16_t site) {
  uint32_t* const stamps = writes_.stamps.data();
  uint16_t* const details = writes_.details.data();
  const uint32_t* const read_stamps = reads_.stamps.data();
  const uint16_t* const read_details = reads_.details.data();
  const uint32_t bytes = kBytes != 0 ? kBytes : group.bytes, since = RewritesSince(op);
  const uint32_t base = warp.block->shared.OffsetOf(*group.object);
  const uint32_t barrier = warp.block->shared_clock.barrier();
  const std::byte* const values = payload != nullptr ? payload->first : nullptr;
  for (const int lane : Lanes(group.lanes)) {
    const std::byte* const stored = values != nullptr ? values + lane * bytes : nullptr;
    std::byte* const place = group.At(lane);
    const uint32_t offset = base + group.offsets[lane], own = stamp + lane;
    const uint32_t part = PartOf(offset, bytes);
    const bool unchanged = stored != nullptr && SameElement(place, stored, bytes);
    for (uint32_t i = 0; i < (bytes + 3) / 4; ++i) {
      const uint32_t word = offset / 4 + i, earlier = stamps[word], detail = details[word];
      const bool same_atomic = stored == nullptr && detail - PartIn(detail) == site;
      const bool meets = !same_atomic && MayRace(earlier, detail, own, part, barrier);
      if (meets) [[unlikely]] {
        Judge(warp, op, group, lane, stored, earlier, detail);
      }
      if (MayRace(read_stamps[word], read_details[word], own, part, barrier)) [[unlikely]] {
        Judge(warp, op, group, lane, stored, read_stamps[word], read_details[word]);
      }
      if (stored == nullptr && !same_atomic && TimeOf(earlier) >= barrier &&
          IsPlainStore(Sites(warp).OpOf(detail >> kPartBits))) {
        continue;
      }
      stamps[word] = own;
      details[word] = site | part | (unchanged & (meets | (TimeOf(earlier) >= since))) * kAgreed;
    }
    if (stored != nullptr) CopyElement(place, stored, bytes);
  }
}

void SharedRaces::OnWrite(Warp& warp, const Op& op, const AccessGroup& group,
                          const Payload* payload) {
  Block& block = *warp.block;
  const RaceClock& clock = block.shared_clock;
  RecordListed(clock);
  const uint32_t stamp = StampOf(warp);
  const uint16_t site = Sites(warp).NumberOf(op, SiteNumbers::kMostBits) << kPartBits;
  last_write_[block.shared.SlotOf(*group.object)] = TimeOf(stamp);
  if (group.bytes == 1) return WriteEach<1>(warp, op, group, payload, stamp, site);
  if (group.bytes != 4) return WriteEach<0>(warp, op, group, payload, stamp, site);
  if (group.contiguous && payload != nullptr) {
    const uint32_t word = (block.shared.OffsetOf(*group.object) + group.offsets[0]) / 4;
    uint32_t* const stamps = &writes_.stamps[word];
    if (OldOrOwn(stamps, stamp, clock) && OldOrOwn(&reads_.stamps[word], stamp, clock)) {
      DetailRow(&writes_.details[word], site | kWholeWord, stamps, RewritesSince(op), group.At(0),
                payload->first);
      StampRow(stamps, stamp);
      return Commit(group, *payload);
    }
  }
  WriteEach<4>(warp, op, group, payload, stamp, site);
}

}  // namespace cudacheck::engine
