#include "engine/run/pointee_uses.h"

#include <algorithm>
#include <cstring>
#include <vector>

#include "engine/run/launch_state.h"

namespace cudacheck::engine {
namespace {

Address ValueOf(const PointerRoot& root, const LaunchState& launch) {
  if (root.variable != 0) return root.variable;
  const PointerSource* source = launch.ParameterTag(root.offset).source();
  return source != nullptr ? source->origin.value : 0;
}

}  // namespace

void PointeeUses::Survey(const LaunchState& launch) {
  // While a kernel is parked, others may change its tables. A rehearsal has yet to fetch them.
  const KernelCode& code = launch.code;
  if (code.untraced_uses == code.unrooted_uses || code.polls || launch.settings.rehearses) return;
  std::call_once(surveyed_, [&] {
    untraced_uses_ = code.untraced_uses;
    serial_ = launch.serial;
    is_known_ = MarkAll(launch);
  });
}

bool PointeeUses::MarkAll(const LaunchState& launch) {
  // A word takes a small part of the time of the shortest warp.
  constexpr uint64_t kFreeBytes = 512, kBytesForEachWarp = 16;
  const uint64_t most_bytes =
      kFreeBytes + kBytesForEachWarp * launch.blocks * launch.warps_per_block;
  const KernelCode& code = launch.code;
  for (const PointerRoot& root : code.roots) {
    const Address pointer = ValueOf(root, launch);
    const Extent* extent = root.uses != 0 ? launch.memory.ExtentOf(pointer) : nullptr;
    if (extent != nullptr && !IsInOrAtEnd(pointer, *extent)) return false;
  }
  std::vector<const MemoryObject*> holders;
  for (const PointerTable& table : code.tables) {
    if (table.uses == 0) continue;
    const Address pointer = ValueOf(code.roots[table.root], launch);
    const Extent* extent = launch.memory.ExtentOf(pointer);
    if (extent == nullptr || extent->object->freed) return false;
    const Range words =
        table.field ? Range{pointer + *table.field, sizeof(Address)} : extent->range;
    if (words.size > most_bytes || !extent->range.Contains(words.begin) ||
        words.end() > extent->range.end() ||
        !MarkPointees(launch, *extent->object, words, table.uses)) {
      return false;
    }
    holders.push_back(extent->object);
  }
  return std::ranges::all_of(holders, [&](const MemoryObject* holder) {
    return UsesOf(*holder) == UseBit(AccessKind::kRead);
  });
}

bool PointeeUses::MarkPointees(const LaunchState& launch, const MemoryObject& holder, Range words,
                               uint8_t uses) const {
  for (Address place = RoundUp(words.begin, sizeof(Address));
       place + sizeof(Address) <= words.end(); place += sizeof(Address)) {
    Address pointer = 0;
    std::memcpy(&pointer, holder.data + (place - holder.range.begin), sizeof pointer);
    const Extent* pointee = launch.memory.ExtentOf(pointer);
    if (pointee == nullptr) continue;
    // It may have been shifted there from any other object.
    if (!IsInOrAtEnd(pointer, *pointee)) return false;
    LaunchNotes& notes = pointee->object->launch;
    if (std::exchange(notes.pointee_launch, serial_) != serial_) notes.pointee_uses = 0;
    notes.pointee_uses |= uses;
  }
  return true;
}

}  // namespace cudacheck::engine
