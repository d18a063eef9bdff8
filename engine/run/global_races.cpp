#include "engine/run/global_races.h"

#include <algorithm>

#include "engine/run/block.h"
#include "engine/run/launch_state.h"
#include "engine/run/race_rules.h"

namespace cudacheck::engine {
namespace {

constexpr uint32_t kWriteBit = 1, kPartShift = 1, kThreadShift = kPartShift + kPartBits;
constexpr uint64_t kChunkBytes = 4 * RaceChunk::kWords;

// The part to record for an access to a word that was touched before. Writing back what is there,
// as a compaction in place does, cannot change what another thread reads.
uint32_t Rewritten(const AccessGroup& group, int lane, const std::byte* stored) {
  const bool unchanged = stored != nullptr && SameElement(stored, group.At(lane), group.bytes);
  return PartOf(group.offsets[lane], group.bytes) | (unchanged ? kAgreed : 0);
}

}  // namespace

GlobalRaces::GlobalRaces(LaunchState& launch)
    : launch_(launch),
      time_bits_(16 - std::clamp<int>(std::bit_width(launch.code.global_accesses), 1, 9)),
      block_period_(
          std::min(launch.blocks, LowBits(32 - kThreadShift) / launch.threads_per_block)) {}

// An entry is the launch's serial number and the chunk's index.
RaceChunk& GlobalRaces::ChunkOf(MemoryObject& object, uint64_t offset) {
  constexpr int kIndexBits = 28;
  ChunkPool& pool = launch_.services.race_chunks;
  const std::atomic_ref entry(
      object.race_chunks.Get(object.range.size / kChunkBytes + 1)[offset / kChunkBytes]);
  uint64_t seen = entry.load(std::memory_order_acquire);
  if (seen >> kIndexBits != launch_.serial) {
    const uint32_t index = chunks_++;
    pool[index].stamps = {};
    const uint64_t fresh = launch_.serial << kIndexBits | index;
    if (entry.compare_exchange_strong(seen, fresh)) seen = fresh;
  }
  return pool[seen & LowBits(kIndexBits)];
}

void GlobalRaces::OnRelease(const Block& block) {
  std::atomic_ref(released_.Get(block_period_)[block.index() % block_period_])
      .store(block.global_clock.released());
}

bool GlobalRaces::Displaces(const Warp& warp, const AccessInfo& access, uint16_t detail) const {
  if (access.kind == AccessKind::kWrite) return true;
  const Op* earlier = launch_.code.site_numbers[0].OpOf(detail >> time_bits_);
  // Other threads' atomics pass an atomic, but not a read of its result.
  if (access.kind == AccessKind::kRead) {
    return !access.only_steers && earlier != nullptr &&
           earlier->info->access.kind == AccessKind::kAtomic;
  }
  const bool before_barrier = (detail & LowBits(time_bits_)) < warp.block->global_clock.barrier();
  return !IsPlainStore(earlier) || (launch_.blocks == 1 && before_barrier);
}

template <uint32_t kLaneWords>
bool GlobalRaces::StampRun(RaceChunk& chunk, const AccessGroup& group, const Payload* payload,
                           uint32_t first_stamp, uint16_t detail) {
  constexpr uint32_t kWords = kLanes * kLaneWords;
  static constexpr auto kOwners = [] {
    std::array<uint32_t, kWords> owners{};
    for (uint32_t i = 0; i < kWords; ++i) owners[i] = i / kLaneWords << kThreadShift;
    return owners;
  }();
  const uint32_t word = group.offsets[0] / 4 % RaceChunk::kWords;
  uint32_t* const stamps = &chunk.stamps[word];
  uint32_t foreign = 0, all = 0;
  for (uint32_t i = 0; i < kWords; ++i) {
    foreign |= -uint32_t(stamps[i] != 0) & (stamps[i] ^ (first_stamp + kOwners[i]));
    all |= stamps[i];
  }
  if (foreign >> kThreadShift != 0) return false;
  if (payload == nullptr && (all & kWriteBit) != 0) {
    return (launch_.UsesOf(*group.object) & UseBit(AccessKind::kAtomic)) == 0;
  }

  std::array<uint32_t, kWords> fresh;
  first_stamp |= kWholeWord << kPartShift;
  for (uint32_t i = 0; i < kWords; ++i) fresh[i] = first_stamp + kOwners[i];
  if (payload != nullptr && all != 0) {
    const auto* before = reinterpret_cast<const uint32_t*>(group.At(0));
    const auto* after = reinterpret_cast<const uint32_t*>(payload->first);
    for (uint32_t i = 0; i < kWords; ++i) {
      const uint32_t rewritten = -uint32_t(stamps[i] != 0) & -uint32_t(before[i] == after[i]);
      fresh[i] |= rewritten & kAgreed << kPartShift;
    }
  }
  if (payload != nullptr) Commit(group, *payload);
  std::fill_n(&chunk.details[word], kWords, detail);
  std::atomic_thread_fence(std::memory_order_release);
#pragma GCC unroll 8
  for (uint32_t i = 0; i < kWords; ++i) stamps[i] = fresh[i];
  return true;
}

std::optional<uint32_t> GlobalRaces::Meet(Warp& warp, const Op& op, const AccessGroup& group,
                                          int lane, const std::byte* stored, uint32_t stamp,
                                          uint16_t detail) {
  const AccessInfo& access = op.info->access;
  const bool reads = access.kind == AccessKind::kRead, was_write = (stamp & kWriteBit) != 0;
  const uint32_t part = PartOf(group.offsets[lane], group.bytes);
  if (reads && !was_write && !access.read_modify_write) return part;

  const uint32_t grid_thread = (stamp >> kThreadShift) - 1, time = detail & LowBits(time_bits_);
  EarlierAccess earlier{launch_.code.site_numbers[0].OpOf(detail >> time_bits_),
                        grid_thread / launch_.threads_per_block,
                        grid_thread % launch_.threads_per_block,
                        uint32_t(stamp >> kPartShift & LowBits(kPartBits))};
  if (earlier.op == &op && access.kind == AccessKind::kAtomic) return std::nullopt;
  const RaceClock& clock = warp.block->global_clock;
  if (earlier.block == warp.block->index() % block_period_) {
    earlier.block = warp.block->index();
    if (clock.Orders(time, earlier.thread, warp.Thread(lane))) {
      if (was_write && !reads && !Displaces(warp, access, detail)) return std::nullopt;
      return Rewritten(group, lane, stored);
    }
  } else if (uint32_t* released = released_.IfPresent(); released && clock.has_acquired()) {
    if (time < std::atomic_ref(released[earlier.block]).load()) return part;
  }
  if ((was_write || !reads) && PartsOverlap(part, earlier.part)) {
    JudgeRace(warp, op, group, lane, stored, earlier);
  }
  if (reads) return std::nullopt;
  return Rewritten(group, lane, stored);
}

void GlobalRaces::OnAccess(Warp& warp, const Op& op, const AccessGroup& group,
                           const Payload* payload) {
  Block& block = *warp.block;
  const uint32_t writes = op.info->access.kind != AccessKind::kRead ? kWriteBit : 0;
  const uint64_t position =
      block.index() < block_period_ ? block.index() : block.index() % block_period_;
  const uint32_t first_stamp =
      (position * launch_.threads_per_block + warp.Thread(0) + 1) << kThreadShift | writes;
  const uint16_t detail = launch_.code.site_numbers[0].NumberOf(op, 16 - time_bits_) << time_bits_ |
                          block.global_clock.Stamp(LowBits(time_bits_));

  // A store's bytes reach memory before its stamp, since another worker compares them on seeing it.
  uint64_t chunk_number = group.offsets[FirstLane(group.lanes)] / kChunkBytes;
  RaceChunk* chunk = &ChunkOf(*group.object, chunk_number * kChunkBytes);
  if (group.contiguous && group.offsets.back() / kChunkBytes == chunk_number) {
    if (group.bytes == 4 && StampRun<1>(*chunk, group, payload, first_stamp, detail)) return;
    if (group.bytes == 8 && StampRun<2>(*chunk, group, payload, first_stamp, detail)) return;
    if (group.bytes == 16 && StampRun<4>(*chunk, group, payload, first_stamp, detail)) return;
  }

  for (const int lane : Lanes(group.lanes)) {
    const uint64_t offset = group.offsets[lane];
    if (offset / kChunkBytes != chunk_number) {
      chunk_number = offset / kChunkBytes;
      chunk = &ChunkOf(*group.object, offset);
    }
    const std::byte* stored = payload != nullptr ? payload->Of(lane) : nullptr;
    const uint32_t own = first_stamp + (lane << kThreadShift);
    const uint32_t first_word = offset / 4 % RaceChunk::kWords, words = (group.bytes + 3) / 4;
    std::array<std::optional<uint32_t>, 8> parts;
    for (uint32_t i = 0; i < words; ++i) {
      const uint32_t stamp = chunk->stamps[first_word + i];
      std::atomic_thread_fence(std::memory_order_acquire);
      if (stamp != 0 && (stamp ^ own) >> kThreadShift != 0) {
        parts[i] = Meet(warp, op, group, lane, stored, stamp, chunk->details[first_word + i]);
      } else if ((stamp & kWriteBit) == 0 ||
                 Displaces(warp, op.info->access, chunk->details[first_word + i])) {
        parts[i] = stamp != 0 ? Rewritten(group, lane, stored) : PartOf(offset, group.bytes);
      }
    }
    if (stored != nullptr) CopyElement(group.At(lane), stored, group.bytes);
    for (uint32_t i = 0; i < words; ++i) {
      if (!parts[i]) continue;
      chunk->details[first_word + i] = detail;
      std::atomic_thread_fence(std::memory_order_release);
      chunk->stamps[first_word + i] = own | *parts[i] << kPartShift;
    }
  }
}

}  // namespace cudacheck::engine
