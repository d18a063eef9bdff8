// A stretch of addresses, cut into slots of one object each.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <deque>
#include <vector>

#include "engine/memory/object.h"

namespace cudacheck::engine {

// Each size class has an equal span of slots, so an address leads to its object in constant time.
// An object starts a quarter into its slot and fills at most half, which leaves a wide gap on
// both sides. Near needs no lock and is signal-safe; the caller serialises the rest.
class SlotArena {
 public:
  // The addresses that an arena with these sizes, as powers of two, needs.
  static uint64_t BytesFor(int smallest_slot, int span) {
    return uint64_t(span - smallest_slot + 1) << span;
  }

  SlotArena(Address base, int smallest_slot, int span);

  Range range() const { return range_; }

  // The object of the slot that holds the address. An unused slot may have one, of size 0.
  MemoryObject* Near(Address address) const {
    if (!range_.Contains(address)) return nullptr;
    const uint64_t size_class = (address - range_.begin) >> span_;
    MemoryObject** slots = classes_[size_class].slots.IfPresent();
    if (slots == nullptr) return nullptr;
    const uint64_t in_span = (address - range_.begin) & LowBits(span_);
    return std::atomic_ref(slots[in_span >> (smallest_slot_ + size_class)])
        .load(std::memory_order_acquire);
  }

  // An object with its range set, or null. Objects are reused but never destroyed before the
  // arena, since running kernels keep pointers to them.
  MemoryObject* Take(uint64_t size);
  void Return(MemoryObject& object);

  std::deque<MemoryObject>& objects() { return objects_; }

  std::deque<MemoryObject*> quarantine;  // freed but not yet returned, the oldest first

 private:
  struct SizeClass {
    LazyArray<MemoryObject*> slots;
    uint64_t used = 0;
    std::vector<MemoryObject*> returned;
  };

  Range range_;
  int smallest_slot_, span_;
  std::array<SizeClass, 32> classes_;
  std::deque<MemoryObject> objects_;
};

}  // namespace cudacheck::engine
