#include "engine/run/shadow_line.h"

#include <algorithm>

namespace cudacheck::engine {

[[gnu::noinline]] void ShadowLine::PutCells(Cell run, uint64_t which, ShadowArena& arena) {
  uint32_t needed = std::min<uint32_t>(run & kFormBits, form());
  while (!AreWholeElements(which, needed)) --needed;
  if (!HasCellsOf(needed)) {
    const ShadowLine old = *this;
    SetCells(arena.Allocate<Cell>(kBytes >> needed), needed);
    for (uint32_t i = 0; i < kBytes >> needed; ++i) cells()[i] = old.At(i << needed);
  }
  Cell* const all = cells();
  ForEachGrain(which, 1 << needed,
               [&](uint32_t byte, uint64_t) { all[byte >> needed] = CellOfRun(run, byte); });
  bytes |= which;
}

[[gnu::noinline]] void ShadowLine::CopyFrom(const ShadowLine& other, uint64_t which,
                                            ShadowArena& arena) {
  if (other.is_run()) return Put(other.run(), which, arena);
  ForEachGrain(which, other.grain(), [&](uint32_t byte, uint64_t part) {
    Put(RunWith(other.At(byte), byte), part, arena);
  });
}

}  // namespace cudacheck::engine
