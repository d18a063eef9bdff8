// A stretch of addresses, cut into slots of one object each.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <deque>
#include <list>
#include <vector>

#include "engine/memory/object.h"

namespace cudacheck::engine {

// Each size class has an equal span of slots, so an address leads to its object in constant time.
// An object starts a good quarter into its slot and fills at most half, which leaves a wide gap on
// both sides. Near needs no lock and is signal-safe; the caller serialises the rest.
//
// The arena does not reserve its terabytes, which would count against `ulimit -v`. It takes the
// middle of the widest gap in the address space, where Linux puts nothing until all else is full.
// One page at the end of each span tells other arenas that the place is taken.
class SlotArena {
 public:
  // The sizes are powers of two. The span is narrower where addresses are scarce, as beside
  // ThreadSanitizer.
  SlotArena(int smallest_slot, int widest_span);
  ~SlotArena();
  SlotArena(const SlotArena&) = delete;
  SlotArena& operator=(const SlotArena&) = delete;

  // Empty if there was no room.
  Range range() const { return range_; }

  // The object of the slot that holds the address. An unused slot may have one, of size 0.
  MemoryObject* Near(Address address) const {
    if (!range_.Contains(address)) return nullptr;
    const uint64_t size_class = (address - range_.begin) >> span_;
    const uint64_t slot =
        ((address - range_.begin) & LowBits(span_)) >> (smallest_slot_ + size_class);
    const SizeClass& table = classes_[size_class];
    return slot < table.used.load(std::memory_order_acquire)
               ? table.slots.load(std::memory_order_acquire)[slot]
               : nullptr;
  }
  Range SlotOf(const MemoryObject& object) const;

  // An object with its range set, or null. Objects are reused but never destroyed before the
  // arena, since running kernels keep pointers to them.
  MemoryObject* Take(uint64_t size);
  void Return(MemoryObject& object);

  std::deque<MemoryObject>& objects() { return objects_; }

  std::deque<MemoryObject*> quarantine;  // freed but not yet returned, the oldest first

 private:
  struct SizeClass {
    void Add(MemoryObject& object);

    std::atomic<uint64_t> used = 0;
    std::atomic<MemoryObject**> slots = nullptr;   // the last table
    std::list<std::vector<MemoryObject*>> tables;  // a reader may still be in an outgrown one
    std::vector<MemoryObject*> returned;
  };

  Range range_;
  int smallest_slot_, span_;
  std::vector<Range> markers_;
  std::array<SizeClass, 32> classes_;
  std::deque<MemoryObject> objects_;
};

}  // namespace cudacheck::engine
