#include "engine/reach.h"

#include <algorithm>
#include <cstring>

#include "engine/code/kernel_code.h"
#include "engine/run/kernel_traits.h"

namespace cudacheck::engine {
namespace {

bool IncludesReads(uint8_t uses) { return (uses & ~UseBit(AccessKind::kWrite)) != 0; }
bool IncludesWrites(uint8_t uses) { return (uses & ~UseBit(AccessKind::kRead)) != 0; }

Address PointerAt(const PointerRoot& root, std::span<const std::byte> parameters) {
  Address pointer = root.variable;
  if (pointer == 0 && root.offset + sizeof pointer <= parameters.size())
    std::memcpy(&pointer, parameters.data() + root.offset, sizeof pointer);
  return pointer;
}

}  // namespace

void WorkReach::Add(const ObjectUse& use) {
  const auto known = std::ranges::find(objects, use.object, &ObjectUse::object);
  if (known == objects.end()) return objects.push_back(use);
  known->reads |= use.reads;
  known->writes |= use.writes;
  known->steers |= use.steers;
}

WorkReach ReachOf(const KernelCode& code, const KernelTraits& traits,
                  std::span<const std::byte> parameters, DeviceMemory& memory) {
  WorkReach reach{.anything_steers = traits.anything_steers,
                  .is_repeatable = traits.is_repeatable,
                  .may_free = traits.may_free,
                  .kernel = code.serial};
  uint8_t anywhere = traits.uses_anywhere;
  for (size_t i = 0; i < code.roots.size(); ++i) {
    const PointerRoot& root = code.roots[i];
    const Address pointer = PointerAt(root, parameters);
    const Extent* extent = root.uses != 0 ? memory.ExtentOf(pointer) : nullptr;
    if (extent == nullptr) continue;
    // A pointer that lies outside its object may have been shifted there from any other.
    if (!IsInOrAtEnd(pointer, *extent)) {
      anywhere |= root.uses;
      reach.anything_steers |= traits.root_steers[i];
    }
    if (extent->object->freed) continue;
    reach.Add({extent->object, IncludesReads(root.uses), IncludesWrites(root.uses),
               traits.root_steers[i]});
  }
  reach.reads_anywhere = IncludesReads(anywhere);
  reach.writes_anywhere = IncludesWrites(anywhere);
  bool meets_host = anywhere != 0;
  for (const ObjectUse& use : reach.objects) {
    // The kernel may store any value there, and then be steered by it.
    reach.anything_steers |= use.steers && (use.writes || reach.writes_anywhere);
    meets_host |= use.object->host_visible;
  }
  if (meets_host && code.facts.info.may_signal) reach.is_repeatable = false;
  return reach;
}

}  // namespace cudacheck::engine
