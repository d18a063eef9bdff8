#include "engine/run/owned_objects.h"

#include <algorithm>
#include <vector>

#include "engine/ownership/walk.h"
#include "engine/run/launch_state.h"
#include "ptx/instructions.h"

namespace cudacheck::engine {
namespace {

// A walk takes as long as some tens of warps without a loop, or as a few with one.
constexpr uint64_t kFewestWarps = 256, kFewestLoopingWarps = 32;
constexpr uint32_t kMostFailures = 3;

std::optional<ownership::AddressSlice> SliceOf(const KernelCode& code) {
  if (!code.gaps.empty()) return std::nullopt;
  for (const FunctionCode& function : code.functions) {
    const auto reaches = [](const auto* each) { return ownership::MayReachGlobalMemory(*each); };
    if (&function != &code.entry() &&
        std::ranges::any_of(ptx::InstructionsOf(*function.source), reaches)) {
      return std::nullopt;
    }
  }
  const ptx::Function& kernel = *code.entry().source;
  ownership::AddressSlice::ParameterOffsets offsets;
  for (size_t i = 0; i < kernel.parameters.size(); ++i)
    offsets[kernel.parameters[i].name] = code.facts.info.parameters[i].offset;
  return ownership::AddressSlice::Of(kernel, offsets);
}

ownership::ThreadSet::Sizes SizesOf(Dim3 size) { return {size.x, size.y, size.z}; }

}  // namespace

void OwnedObjects::Mark(const LaunchState& launch, std::span<MemoryObject* const> objects) {
  const KernelCode& code = launch.code;
  const uint64_t warps = launch.turns * launch.together.Volume() * launch.warps_per_block;
  // A thread can race with its own asynchronous copy.
  if (objects.empty() || warps < kFewestLoopingWarps || code.copies_asynchronously) return;
  const auto [entry, is_new] = by_serial_.try_emplace(code.serial);
  Kernel& kernel = entry->second;
  if (is_new) kernel.slice = SliceOf(code);
  if (!kernel.slice || kernel.failures == kMostFailures ||
      (warps < kFewestWarps && !kernel.slice->has_loops)) {
    return;
  }
  std::vector<Range> ranges;
  for (const MemoryObject* object : objects) {
    if (ranges.size() < ownership::kMostObjects) ranges.push_back(object->range);
  }
  const ownership::ObjectSet apart = ownership::ObjectsKeptApart(
      *kernel.slice, SizesOf(launch.config.grid), SizesOf(launch.config.block),
      {launch.parameters.data, launch.parameters.range.size}, ranges);
  kernel.failures = apart == 0 ? kernel.failures + 1 : 0;
  for (const int index : Lanes(apart)) objects[index]->launch.kept_apart_in = launch.serial;
}

}  // namespace cudacheck::engine
