#include "device/gpu/object_table.h"

#include <algorithm>
#include <iterator>

namespace cudacheck::gpu {
namespace {

bool IsRegistered(const Object& object) { return object.kind == MemoryKind::kRegistered; }

bool IsAllocated(const Object& object) {
  return object.kind == MemoryKind::kDevice || object.kind == MemoryKind::kManaged ||
         object.kind == MemoryKind::kPinned;
}

bool AreOneBuffer(const Object& first, const Object& second) {
  return IsRegistered(first) && IsRegistered(second) && first.range.end() == second.range.begin;
}

// A pointer into the padding may be looked up too, and a neighbour's bounds say that it abuts.
Range WithPadding(Range range) { return {range.begin, range.size + kPadding}; }

}  // namespace

void ObjectTable::NoteChangeOfAll() {
  changes_.clear();
  ++version_;
}

void ObjectTable::NoteChange(const Map& map, Map::const_iterator object) {
  // Starting again from all objects costs no more than this many changes would.
  constexpr size_t kFewestKept = 4096;
  if (changes_.size() > kFewestKept + allocations_.size() + blocks_.size()) NoteChangeOfAll();
  changes_.push_back(WithPadding(WholeBuffer(map, object)));
  ++version_;
}

// A buffer may be registered in parts.
Range ObjectTable::WholeBuffer(const Map& map, Map::const_iterator object) {
  if (!IsRegistered(object->second)) return object->second.range;
  auto first = object, last = object;
  while (first != map.begin() && AreOneBuffer(std::prev(first)->second, first->second)) --first;
  while (std::next(last) != map.end() && AreOneBuffer(last->second, std::next(last)->second))
    ++last;
  return {first->first, last->second.range.end() - first->first};
}

void ObjectTable::Erase(Map& map, Range range) {
  auto next = map.lower_bound(range.begin);
  if (next != map.begin() && std::prev(next)->second.range.Overlaps(range)) --next;
  while (next != map.end() && next->first < range.end()) {
    const Range gone = next->second.range;
    NoteChange(map, next);
    padding_bytes_ -= next->second.padding_cost;
    next = map.erase(next);
    if (&map != &allocations_) continue;
    by_base_.erase(gone.begin);
    Erase(blocks_, gone);
  }
  Reindex(map, next);
}

// An object's bounds also depend on the one before it. Those of registered memory depend on more,
// and are not indexed.
void ObjectTable::Reindex(const Map& map, Map::const_iterator object) {
  if (&map == &allocations_ && object != map.end() && !IsRegistered(object->second)) {
    by_base_[object->first] = Describe(map, object);
  }
}

void ObjectTable::Add(Object object) {
  if (object.range.size == 0) return;
  const MutexLock lock(mutex_);
  Map& map = object.kind == MemoryKind::kPoolBlock ? blocks_ : allocations_;
  Erase(map, object.range);
  object.born = launches_;
  if (object.device)
    owners_.store(owners_.load().With(DeviceSet::Of(*object.device)), std::memory_order_relaxed);
  padding_bytes_ += object.padding_cost;
  const auto added = map.emplace(object.range.begin, object).first;
  Reindex(map, added);
  Reindex(map, std::next(added));
  NoteChange(map, added);
}

std::optional<Object> ObjectTable::MarkFreed(Map& map, Address base) {
  const auto found = map.find(base);
  if (found == map.end() || found->second.is_freed) return std::nullopt;
  const Object before = found->second;
  found->second.is_freed = true;
  found->second.freed = launches_;
  Reindex(map, found);
  if (&map == &allocations_) Erase(blocks_, before.range);
  NoteChange(map, found);
  return before;
}

std::optional<Object> ObjectTable::MarkFreed(Address base) {
  const MutexLock lock(mutex_);
  return MarkFreed(allocations_, base);
}

void ObjectTable::MarkBlockFreed(Address base) {
  const MutexLock lock(mutex_);
  MarkFreed(blocks_, base);
}

void ObjectTable::Remove(Address base) {
  const MutexLock lock(mutex_);
  const auto found = allocations_.find(base);
  if (found != allocations_.end()) Erase(allocations_, Range(found->second.range));
}

std::vector<Range> ObjectTable::RemoveContext(uint64_t context) {
  const MutexLock lock(mutex_);
  std::vector<Range> gone;
  for (const auto& [base, object] : allocations_) {
    if (object.context == context && !object.stream_ordered) gone.push_back(object.range);
  }
  for (const Range& range : gone) Erase(allocations_, range);
  return gone;
}

void ObjectTable::SetPeerAccess(int device, int peer, bool enabled) {
  const MutexLock lock(mutex_);
  peers_[device].Set(peer, enabled);
  NoteChangeOfAll();
}

void ObjectTable::ForgetPeersOf(int device) {
  const MutexLock lock(mutex_);
  peers_.erase(device);
  for (auto& [other, peers] : peers_) peers.Set(device, false);
  NoteChangeOfAll();
}

// Freed memory is no device's. Peer access does not extend to pools and graphs.
bool ObjectTable::IsHiddenFrom(int device, const Object& object) const {
  if (!object.device || *object.device == device || object.is_freed) return false;
  const auto peers = peers_.find(device);
  return object.stream_ordered || peers == peers_.end() || !peers->second.Has(*object.device);
}

bool ObjectTable::IsHiddenFrom(int device, Address pointer) const {
  if (owners_.load(std::memory_order_relaxed).Without(DeviceSet::Of(device)).empty()) return false;
  const MutexLock lock(mutex_);
  const auto found = Holding(allocations_, pointer);
  return found != allocations_.end() && IsHiddenFrom(device, found->second);
}

std::optional<Object> ObjectTable::AllocationAt(Address pointer) const {
  const MutexLock lock(mutex_);
  const auto after = allocations_.upper_bound(pointer);
  if (after == allocations_.begin() || pointer > std::prev(after)->second.range.end())
    return std::nullopt;
  return std::prev(after)->second;
}

ObjectBounds ObjectTable::Describe(const Map& map, Map::const_iterator at) {
  const Object& object = at->second;
  if (object.unbounded) return {0, ObjectBounds::kEverything};
  const Range range = WholeBuffer(map, at);
  ObjectBounds bounds{range.begin, range.size};
  if (object.is_freed) bounds.size |= ObjectBounds::kExamine | ObjectBounds::kFreed;
  if (object.padded) bounds.size |= ObjectBounds::kPadded;
  // Variables and registered memory lie among things that we do not know.
  const bool has_unknown_neighbours = object.kind == MemoryKind::kGlobalVariable ||
                                      object.kind == MemoryKind::kConstantVariable ||
                                      object.kind == MemoryKind::kRegistered;
  if (has_unknown_neighbours ||
      (at != map.begin() && std::prev(at)->second.range.end() == at->first)) {
    bounds.size |= ObjectBounds::kAbuts;
  }
  return bounds;
}

ObjectTable::Map::const_iterator ObjectTable::Holding(const Map& map, Address pointer) {
  auto found = map.upper_bound(pointer);
  if (found == map.begin()) return map.end();
  const Object& object = (--found)->second;
  return pointer - found->first < object.range.size + (object.padded ? 1 : 0) ? found : map.end();
}

std::optional<ObjectBounds> ObjectTable::BoundsOf(Address pointer) const {
  const MutexLock lock(mutex_);
  for (const Map* map : {&blocks_, &allocations_}) {
    if (map == &allocations_) {
      by_base_.prefetch(pointer);  // its two cache misses then overlap
      if (const auto exact = by_base_.find(pointer); exact != by_base_.end()) return exact->second;
    }
    const auto found = Holding(*map, pointer);
    if (found == map->end()) continue;
    ObjectBounds bounds = Describe(*map, found);
    if (pointer == bounds.low) return bounds;
    bounds.size &= ~ObjectBounds::kAbuts;
    if (map == &allocations_ && !found->second.unbounded && found->second.range.Contains(pointer))
      bounds.size |= ObjectBounds::kMayBeShifted;
    return bounds;
  }
  return std::nullopt;
}

bool ObjectTable::SharesPageWithAllocation(Address address) const {
  constexpr uint64_t kPage = uint64_t{1} << TableSlot::kPageShift;
  const Range page{address / kPage * kPage, kPage};
  const MutexLock lock(mutex_);
  for (auto next = allocations_.lower_bound(page.end()); next != allocations_.begin();) {
    const Object& object = (--next)->second;
    if (!object.range.Overlaps(page)) break;
    if (IsAllocated(object)) return true;
  }
  return false;
}

std::optional<std::vector<Range>> ObjectTable::ChangesSince(uint64_t version) const {
  const MutexLock lock(mutex_);
  const uint64_t count = version_ - version;
  if (count > changes_.size()) return std::nullopt;
  return std::vector(changes_.end() - static_cast<ptrdiff_t>(count), changes_.end());
}

std::vector<Range> ObjectTable::Extents() const {
  const MutexLock lock(mutex_);
  std::vector<Range> extents;
  for (const auto& [base, object] : allocations_) extents.push_back(WithPadding(object.range));
  return extents;
}

std::vector<TableEntry> ObjectTable::Snapshot(int device, Range range) const {
  const MutexLock lock(mutex_);
  std::vector<TableEntry> entries;
  const auto add = [&](const Map& map, Map::const_iterator at, Address from) {
    const Object& object = at->second;
    from = std::max(from, range.begin);
    const Range whole = WholeBuffer(map, at), reach = object.padded ? WithPadding(whole) : whole;
    if (from >= range.end() || !reach.Overlaps(range)) return;
    if (!entries.empty() && entries.back().from == from) entries.pop_back();
    // An entry for everything would also answer for the gap behind it.
    if (object.unbounded) return;
    entries.push_back({Describe(map, at), from, object.born, object.freed});
    if (&map == &allocations_) entries.back().bounds.size |= ObjectBounds::kMayBeShifted;
  };
  const auto at_or_before = [](const Map& map, Address address) {
    const auto after = map.upper_bound(address);
    return after == map.begin() ? after : std::prev(after);
  };
  const auto first = at_or_before(allocations_, range.begin);
  for (auto object = first; object != allocations_.end() && object->first < range.end(); ++object) {
    if (IsHiddenFrom(device, object->second)) continue;
    // The entry of a buffer's first part answers for the others.
    if (object == first || !AreOneBuffer(std::prev(object)->second, object->second))
      add(allocations_, object, object->first);
    const Address end = object->second.range.end();
    for (auto block = at_or_before(blocks_, std::max(object->first, range.begin));
         block != blocks_.end() && block->first < std::min(end, range.end()); ++block) {
      if (block->first < object->first) continue;
      add(blocks_, block, block->first);
      if (block->second.range.end() <= end) add(allocations_, object, block->second.range.end());
    }
  }
  return entries;
}

}  // namespace cudacheck::gpu
