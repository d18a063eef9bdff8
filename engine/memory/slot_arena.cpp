#include "engine/memory/slot_arena.h"

namespace cudacheck::engine {

SlotArena::SlotArena(Address base, int smallest_slot, int span)
    : range_{base, BytesFor(smallest_slot, span)}, smallest_slot_(smallest_slot), span_(span) {}

MemoryObject* SlotArena::Take(uint64_t size) {
  for (int slot = smallest_slot_; slot <= span_; ++slot) {
    const uint64_t slot_bytes = uint64_t{1} << slot;
    if (size > slot_bytes / 2) continue;
    const uint64_t index = slot - smallest_slot_, capacity = uint64_t{1} << (span_ - slot);
    SizeClass& size_class = classes_[index];
    if (!size_class.returned.empty()) {
      MemoryObject* object = size_class.returned.back();
      size_class.returned.pop_back();
      object->range.size = size;
      return object;
    }
    if (size_class.used == capacity) continue;
    MemoryObject** const slots = size_class.slots.Get(capacity);
    MemoryObject& object = objects_.emplace_back();
    object.range = {range_.begin + (index << span_) + size_class.used * slot_bytes + slot_bytes / 4,
                    size};
    std::atomic_ref(slots[size_class.used++]).store(&object);
    return &object;
  }
  return nullptr;
}

void SlotArena::Return(MemoryObject& object) {
  object.range.size = 0;
  object.freed = true;
  classes_[(object.range.begin - range_.begin) >> span_].returned.push_back(&object);
}

}  // namespace cudacheck::engine
