#include "engine/memory/slot_arena.h"

#include <unistd.h>

#include <algorithm>

#include "base/address_space.h"

namespace cudacheck::engine {
namespace {

constexpr int kNarrowestSpan = 26;
// No slot reaches into this end of a span, so that nothing is mapped over the marker.
constexpr uint64_t kMarkerRoom = 4 << 20;

// Whole pages, up to an eighth of the slot. Without them, a pointer that is shifted by a round
// number would often land exactly on another object's start, and be taken for that object's.
uint64_t Stagger(uint64_t number, uint64_t slot_bytes) {
  const uint64_t page = getpagesize(), choices = slot_bytes / 8 / page;
  return choices > 1 ? number % (choices - 1) * page : 0;
}

Range WidestUnusedRange() {
  Range widest;
  const auto consider = [&](Address begin, Address end) {
    if (begin < end && end - begin > widest.size) widest = {begin, end - begin};
  };
  for (const Range& gap : UnmappedRanges()) {
    consider(gap.begin, std::min(gap.end(), kOwnHeapAddresses.begin));
    consider(std::max(gap.begin, kOwnMappingAddresses.end()), gap.end());
  }
  return widest;
}

}  // namespace

SlotArena::SlotArena(int smallest_slot, int widest_span)
    : smallest_slot_(smallest_slot), span_(widest_span) {
  const Range gap = WidestUnusedRange();
  const auto bytes = [&] { return uint64_t(span_ - smallest_slot_) << span_; };
  while (span_ >= kNarrowestSpan && bytes() > gap.size / 2) --span_;
  if (span_ < kNarrowestSpan) return;
  const uint64_t span_bytes = uint64_t{1} << span_, page = getpagesize();
  const Range place{RoundUp(gap.begin + (gap.size - bytes()) / 2, span_bytes), bytes()};
  for (Address end = place.end(); end != place.begin; end -= span_bytes) {
    if (!MapAt({end - page, page}, PROT_NONE)) return;
    markers_.push_back({end - page, page});
  }
  range_ = place;
}

SlotArena::~SlotArena() { std::ranges::for_each(markers_, Unmap); }

Range SlotArena::SlotOf(const MemoryObject& object) const {
  const uint64_t size_class = (object.range.begin - range_.begin) >> span_;
  const uint64_t slot_bytes = uint64_t{1} << (smallest_slot_ + size_class);
  return {object.range.begin - object.range.begin % slot_bytes, slot_bytes};
}

void SlotArena::SizeClass::Add(MemoryObject& object) {
  if (tables.empty() || used == tables.back().size()) {
    std::vector<MemoryObject*> larger(std::max<uint64_t>(2 * used, 64));
    std::copy_n(slots.load(), used.load(), larger.begin());
    slots = tables.emplace_back(std::move(larger)).data();
  }
  tables.back()[used] = &object;
  ++used;
}

MemoryObject* SlotArena::Take(uint64_t size) {
  for (int slot = smallest_slot_; slot < span_ && range_.size != 0; ++slot) {
    const uint64_t slot_bytes = uint64_t{1} << slot;
    if (size > slot_bytes / 2) continue;
    const uint64_t index = slot - smallest_slot_;
    SizeClass& size_class = classes_[index];
    if (!size_class.returned.empty()) {
      MemoryObject* object = size_class.returned.back();
      size_class.returned.pop_back();
      object->range.size = size;
      return object;
    }
    if (size_class.used == ((uint64_t{1} << span_) - kMarkerRoom) / slot_bytes) continue;
    MemoryObject& object = objects_.emplace_back();
    const Address start = range_.begin + (index << span_) + size_class.used * slot_bytes;
    object.range = {start + slot_bytes / 4 + Stagger(size_class.used, slot_bytes), size};
    size_class.Add(object);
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
