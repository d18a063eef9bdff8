// The race check's record of who has accessed each of 64 bytes.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <cstring>

#include "engine/run/race_cell.h"
#include "engine/run/shadow_arena.h"

namespace cudacheck::engine {

// Calls visit(first byte, bytes) for each aligned group of `grain` bytes that has some of `which`.
template <typename Visit>
[[gnu::always_inline]] inline void ForEachGrain(uint64_t which, uint32_t grain, Visit visit) {
  const uint64_t ones = (uint64_t{1} << grain) - 1;
  while (which != 0) {
    const uint32_t byte = std::countr_zero(which);
    const uint64_t part = which & ones << (byte & -grain);
    visit(byte, part);
    which ^= part;
  }
}

// One plane's part of 64 bytes of memory. Sets of its bytes have a bit for each. It is a run for as
// long as consecutive threads have accessed consecutive elements, and then gets a cell for each
// element of the smallest size that it has seen.
class ShadowLine {
 public:
  static constexpr uint32_t kBytes = 64;

  // Loops over these become vector code.
  template <uint32_t kForm>
  using Elements = std::array<Cell, (kBytes >> kForm)>;
  template <uint32_t kForm>
  static constexpr auto kBytesOfElements = [] {
    Elements<kForm> sets{};
    for (uint32_t i = 0; i < sets.size(); ++i) sets[i] = LowBits(1 << kForm) << (i << kForm);
    return sets;
  }();

  // Whether the set has all or none of the bytes of each element of this form.
  static bool AreWholeElements(uint64_t set, uint32_t form) {
    static constexpr std::array<uint64_t, 6> kFirstBytes{
        0xFFFF'FFFF'FFFF'FFFF, 0x5555'5555'5555'5555, 0x1111'1111'1111'1111,
        0x0101'0101'0101'0101, 0x0001'0001'0001'0001, 0x0000'0001'0000'0001};
    return ((set ^ set << 1) & ~kFirstBytes[form]) == 0;
  }

  // A run is the cell of a line's first element. Each further element belongs to the next thread.
  static Cell CellOfRun(Cell run, uint64_t byte) {
    return run + (byte >> (run & kFormBits) << kThreadShift);
  }
  // The run that has this cell at this byte.
  static Cell RunWith(Cell cell, uint32_t byte) { return cell - (CellOfRun(cell, byte) - cell); }

  template <uint32_t kForm>
  static Elements<kForm> ElementsOfRun(Cell run) {
    static constexpr auto kFirstBytes = [] {
      Elements<kForm> first{};
      for (uint32_t i = 0; i < first.size(); ++i) first[i] = i << kForm;
      return first;
    }();
    Elements<kForm> all;
#pragma GCC unroll 4
    for (uint32_t i = 0; i < all.size(); ++i) all[i] = CellOfRun(run, kFirstBytes[i]);
    return all;
  }

  bool is_run() const { return (contents_ & kFormBits) != kHasCells; }
  Cell run() const { return contents_; }
  // How many aligned bytes have the same cell, and the binary logarithm of that.
  uint32_t grain() const { return 1 << form(); }
  uint32_t form() const { return (is_run() ? contents_ : contents_ >> kFormShift) & kFormBits; }
  Cell At(uint32_t byte) const {
    return is_run() ? CellOfRun(contents_, byte) : cells()[byte >> form()];
  }
  // For an element that is in `bytes`. Zero, which is no access's cell, if it may have several.
  Cell OfElement(uint32_t byte, uint32_t element_form) const {
    if (HasCellsOf(element_form)) return cells()[byte >> element_form];
    return form() >= element_form ? At(byte) : 0;
  }
  // The line's form must be no less. What is not in `bytes` has any cell.
  template <uint32_t kForm>
  Elements<kForm> AllElements() const {
    if (is_run()) return ElementsOfRun<kForm>(contents_);
    Elements<kForm> all;
    if (HasCellsOf(kForm)) {
#pragma GCC unroll 4
      for (uint32_t i = 0; i < all.size(); ++i) all[i] = cells()[i];
    } else {
      for (uint32_t i = 0; i < all.size(); ++i) all[i] = At(i << kForm);
    }
    return all;
  }

  // With kForm, `which` has whole elements of that form, and the run's form is no less.
  template <uint32_t kForm = kAnyForm>
  [[gnu::always_inline]] void Put(Cell run, uint64_t which, ShadowArena& arena) {
    if (is_run() && (contents_ == run || (bytes & ~which) == 0)) {
      SetContents(run);
      bytes |= which;
      return;
    }
    if constexpr (kForm != kAnyForm) {
      if (form() >= kForm) return PutElements<kForm>(ElementsOfRun<kForm>(run), which, arena);
    }
    PutCells(run, which, arena);
  }
  // `which` is one element of this form, and begins at `byte`.
  template <uint32_t kForm>
  [[gnu::always_inline]] void PutOne(Cell cell, uint32_t byte, uint32_t element_form,
                                     uint64_t which, ShadowArena& arena) {
    if (!HasCellsOf(element_form)) return Put<kForm>(RunWith(cell, byte), which, arena);
    cells()[byte >> element_form] = cell;
    bytes |= which;
  }
  // The line's form must be no less, and `which` has whole elements.
  template <uint32_t kForm>
  [[gnu::always_inline]] void PutElements(const Elements<kForm>& given, uint64_t which,
                                          ShadowArena& arena) {
    const Elements<kForm> old = AllElements<kForm>();
    if (!HasCellsOf(kForm)) SetCells(arena.Allocate<Cell>(old.size()), kForm);
    Cell* const all = cells();
#pragma GCC unroll 4
    for (uint32_t i = 0; i < old.size(); ++i)
      all[i] = (which & kBytesOfElements<kForm>[i]) != 0 ? given[i] : old[i];
    bytes |= which;
  }
  void CopyFrom(const ShadowLine& other, uint64_t which, ShadowArena& arena);

  // For a worker that does not hold the lock yet.
  void PrefetchCell(uint32_t byte) {
    ShadowLine copy;
    copy.contents_ = std::atomic_ref(contents_).load(std::memory_order_relaxed);
    if (!copy.is_run()) __builtin_prefetch(copy.cells() + (byte >> copy.form()), 1);
  }

  uint64_t bytes = 0;  // that have a cell

 private:
  // With this in the place of a run's form, the cells' form and their address follow. A line never
  // becomes a run again, since the arena could not take its cells back.
  static constexpr uint32_t kHasCells = 7, kFormShift = 3, kAddressShift = 6;

  bool HasCellsOf(uint32_t element_form) const {
    return (contents_ & LowBits(kAddressShift)) == (element_form << kFormShift | kHasCells);
  }
  Cell* cells() const { return reinterpret_cast<Cell*>(contents_ >> kAddressShift); }
  void SetCells(Cell* place, uint32_t element_form) {
    SetContents(reinterpret_cast<uint64_t>(place) << kAddressShift | element_form << kFormShift |
                kHasCells);
  }
  void SetContents(uint64_t contents) {
    std::atomic_ref(contents_).store(contents, std::memory_order_relaxed);
  }
  void PutCells(Cell run, uint64_t which, ShadowArena& arena);

  // At first a run of the largest form, in which every access finds whole elements.
  uint64_t contents_ = std::countr_zero(kMostAccessBytes);
};

}  // namespace cudacheck::engine
