#include "engine/run/race_shadows.h"

#include <algorithm>
#include <thread>

namespace cudacheck::engine {

CellFormat::CellFormat(uint64_t sites, uint64_t blocks)
    : epoch_shift(kSiteShift + std::bit_width(sites)),
      block_shift(std::max<int>(int(kThreadShift) - int(std::bit_width(blocks - 1)), epoch_shift)),
      epoch_bits(LowBits(block_shift) & ~LowBits(epoch_shift)),
      block_bits(LowBits(kThreadShift) & ~LowBits(block_shift)),
      last_epoch(LowBits(std::min(block_shift - epoch_shift, 31u))) {}

void ShadowArena::TakePiece() {
  if (taken_ == pieces_.size()) pieces_.push_back(std::make_unique_for_overwrite<Piece>());
  Piece& piece = *pieces_[taken_++];
  next_ = piece.data();
  end_ = next_ + piece.size();
}

// A line never becomes a run again, since the arena could not take its cells back.
void ShadowLine::PutCells(Cell run, uint64_t which, ShadowArena& arena) {
  const bool splits_words = ((which ^ which >> 1) & 0x7777'7777'7777'7777) != 0;
  const bool by_bytes = splits_words || (run & kFormBits) < kWordForm || grain() < 4;
  const uint32_t shift = by_bytes ? 0 : 2, wanted = by_bytes ? kByteCells : kWordCells;
  if (form() != wanted) {
    Cell* const fresh = arena.Allocate<Cell>(kBytes >> shift);
    ForEachGrain(bytes, 1 << shift,
                 [&](uint32_t byte, uint64_t) { fresh[byte >> shift] = At(byte); });
    contents_ = reinterpret_cast<uint64_t>(fresh) | wanted;
  }
  Cell* const all = cells();
  ForEachGrain(which, 1 << shift,
               [&](uint32_t byte, uint64_t) { all[byte >> shift] = CellOfRun(run, byte); });
}

void ShadowLine::CopyFrom(const ShadowLine& other, uint64_t which, ShadowArena& arena) {
  if (other.is_run()) return Put(other.run(), which, arena);
  ForEachGrain(which, other.grain(), [&](uint32_t byte, uint64_t part) {
    const Cell cell = other.At(byte);
    Put(cell - (CellOfRun(cell, byte) - cell), part, arena);
  });
}

void ShadowChunk::AddPlane(int plane, ShadowArena& arena) {
  ShadowLine* const lines = planes[plane] = arena.Allocate<ShadowLine>(kLines);
#pragma GCC unroll 32  // as a loop it becomes a string instruction, which is slow to start
  for (uint32_t i = 0; i < kLines; ++i) new (&lines[i]) ShadowLine;
  used |= 1 << plane;
}

uint64_t GlobalShadow::Lock::WaitFor(uint64_t& entry) {
  constexpr int kSpins = 1000;  // after that, the holder has probably lost its core
  const std::atomic_ref lock(entry);
  for (int tries = 0;; tries += tries < kSpins) {
    if (lock.load(std::memory_order_relaxed) != kLocked) {
      const uint64_t owner = lock.exchange(kLocked, std::memory_order_acquire);
      if (owner != kLocked) return owner;
    }
    if (tries == kSpins) std::this_thread::yield();
  }
}

ShadowChunk* GlobalShadow::NewChunk(uint64_t last_owner, ShadowArena& arena) const {
  if (last_owner > serial_)
    sink_.ReportLapse({"data-race", "across a kernel's wait while another kernel ran"});
  return new (arena.Allocate<ShadowChunk>()) ShadowChunk;
}

GlobalShadow::~GlobalShadow() {
  const MutexLock lock(spare_.mutex);
  // In reverse, so that the first to ask gets the same arena as before.
  spare_.arenas.insert(spare_.arenas.end(), std::move_iterator(lent_.rbegin()),
                       std::move_iterator(lent_.rend()));
}

ShadowArena& GlobalShadow::LendArena() {
  const MutexLock lock(spare_.mutex);
  if (spare_.arenas.empty()) return *lent_.emplace_back(std::make_unique<ShadowArena>());
  lent_.push_back(std::move(spare_.arenas.back()));
  spare_.arenas.pop_back();
  lent_.back()->Rewind();
  return *lent_.back();
}

}  // namespace cudacheck::engine
