#include "engine/run/race_shadows.h"

#include <algorithm>
#include <mutex>

#include "base/assertion.h"

namespace cudacheck::engine {
namespace {

constexpr uint64_t kBeingMade = ~uint64_t{0};
// Tells the address of a claim from that of the chunk which is about to replace it.
constexpr Address kClaimMark = 1;

}  // namespace

CellFormat::CellFormat(uint64_t sites, uint64_t blocks)
    : epoch_shift(kSiteShift + std::max<uint32_t>(std::bit_width(sites), kRoleBits)),
      block_shift(std::max<int>(int(kThreadShift) - int(std::bit_width(blocks - 1)), epoch_shift)),
      epoch_bits(LowBits(block_shift) & ~LowBits(epoch_shift)),
      block_bits(LowBits(kThreadShift) & ~LowBits(block_shift)),
      last_epoch(LowBits(std::min(block_shift - epoch_shift, 31u))) {}

[[gnu::noinline]] void ShadowChunk::AddPlane(int plane, ShadowArena& arena) {
  auto* const lines = arena.Allocate<ShadowLine>(kLines);
#pragma GCC unroll 32  // as a loop it becomes a string instruction, which is slow to start
  for (uint32_t i = 0; i < kLines; ++i) new (&lines[i]) ShadowLine;
  planes.Set(plane, lines);
  CHECK(planes[plane] == lines);
  std::atomic_ref(used).store(used | 1 << plane, std::memory_order_release);
}

[[gnu::noinline]] ShadowChunk& GlobalShadow::MakeChunk(uint64_t* table, uint64_t number,
                                                       ShadowArena& arena) const {
  // What may throw comes before an entry is kBeingMade, so that it leaves no other worker waiting.
  auto* const fresh = new (arena.Allocate<ShadowChunk>()) ShadowChunk;
  const std::atomic_ref owner(table[2 * number]), address(table[2 * number + 1]);
  uint64_t last_owner = 0;
  SpinUntil([&] {
    last_owner = owner.load(std::memory_order_acquire);
    return last_owner / 2 == serial_ / 2 ||
           (last_owner != kBeingMade && owner.compare_exchange_weak(last_owner, kBeingMade));
  });
  const auto publish = [&] {
    address.store(AddressOf(fresh), std::memory_order_release);
    owner.store(serial_, std::memory_order_release);
  };
  if (last_owner / 2 != serial_ / 2) {
    publish();
    if (last_owner > serial_)
      sink_.ReportLapse({"data-race", "across a kernel's wait while another kernel ran"});
  } else if (const Address found = address.load(std::memory_order_acquire);
             (found & kClaimMark) != 0) {
    Claim& claim = *static_cast<Claim*>(PointerTo(found - kClaimMark));
    const std::scoped_lock lock(claim.lock);
    if (address.load(std::memory_order_relaxed) == found) {
      claim.HandOver(number, *fresh, format_, arena);
      publish();
    }
  }
  return *static_cast<ShadowChunk*>(PointerTo(address.load(std::memory_order_acquire)));
}

bool GlobalShadow::TryClaim(uint64_t* table, uint64_t number, Claim& claim) const {
  const std::atomic_ref owner(table[2 * number]), address(table[2 * number + 1]);
  const Address marked = AddressOf(&claim) + kClaimMark;
  uint64_t last_owner = owner.load(std::memory_order_acquire);
  if (last_owner == serial_ + 1) return address.load(std::memory_order_relaxed) == marked;
  if (last_owner >= serial_ || !owner.compare_exchange_strong(last_owner, kBeingMade)) return false;
  address.store(marked, std::memory_order_relaxed);
  owner.store(serial_ + 1, std::memory_order_release);
  return true;
}

GlobalShadow::~GlobalShadow() {
  const MutexLock lock(spare_.mutex);
  // In reverse, so that the first to ask gets the same arena as before.
  spare_.arenas.insert(spare_.arenas.end(), std::move_iterator(lent_.rbegin()),
                       std::move_iterator(lent_.rend()));
}

[[gnu::noinline]] ShadowArena& GlobalShadow::LendArena() {
  const MutexLock lock(spare_.mutex);
  if (spare_.arenas.empty())
    return *lent_.emplace_back(std::make_unique<ShadowArena>(spare_.supply));
  lent_.push_back(std::move(spare_.arenas.back()));
  spare_.arenas.pop_back();
  lent_.back()->Rewind();
  return *lent_.back();
}

void SharedShadow::Reserve(uint32_t slot_count, uint32_t bytes, uint32_t sites) {
  slots = slot_count;
  if (variables.size() < slots) variables.resize(slots);
  chunks.resize(bytes / ShadowChunk::kBytes + 1);
  element_format.Reserve(sites);
  is_used = has_planes = true;
}

void SharedShadow::Clear() {
  if (!std::exchange(is_used, false)) return;
  for (Variable& variable : std::span(variables).first(slots)) {
    variable.used_planes = 0;
    variable.has_listed = variable.is_in_planes = false;
    variable.elements.use = {};
  }
  if (!element_format.NextInterval()) {
    for (Variable& variable : variables) std::ranges::fill(variable.elements.cells, 0);
  }
  listed = 0;
  if (!std::exchange(has_planes, false)) return;
  for (ShadowChunk& chunk : chunks) chunk.used = 0;
  arena.Rewind();
}

}  // namespace cudacheck::engine
