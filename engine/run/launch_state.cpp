#include "engine/run/launch_state.h"

#include <algorithm>
#include <cstring>
#include <utility>

#include "base/assertion.h"
#include "engine/code/addresses.h"
#include "engine/run/block_sample.h"

namespace cudacheck::engine {
namespace {

// What the largest cards hold at once.
constexpr uint64_t kMostResidentWarps = 64 * 160, kMostResidentBlocks = 32 * 160;

uint32_t Axis(Dim3 size, uint32_t axis) { return axis == 0 ? size.x : axis == 1 ? size.y : size.z; }

Dim3 Divided(Dim3 size, Dim3 by) { return {size.x / by.x, size.y / by.y, size.z / by.z}; }

}  // namespace

LaunchState::LaunchState(Services& services, const KernelCode& code, const Launch& given,
                         std::span<const std::byte> parameter_bytes, Address workspace)
    : services(services),
      settings(services.settings),
      memory(services.memory),
      limits(services.devices.at(given.device).limits),
      heap(services.devices.at(given.device).heap),
      code(code),
      traits(services.traits.Of(code)),
      config(code.facts.info.shape.Apply(given)),
      serial(++services.launches),
      blocks(config.grid.Volume()),
      threads_per_block(config.block.Volume()),
      warps_per_block((threads_per_block + kLanes - 1) / kLanes),
      resident_blocks(std::min(kMostResidentBlocks, kMostResidentWarps / warps_per_block)),
      cooperative(workspace != 0),
      together(code.uses_cluster ? config.ClusterSize() : Dim3()),
      inputs(code.launch_bytes / sizeof(Row<uint32_t>)),
      faults(*this),
      races{{code.sites.size(), blocks},
            {blocks, code.waits, services.sink},
            {{code.sites.size(), blocks}, services.shadow_arenas, serial, services.sink}},
      footprint(settings.rehearses ? Coverage::kEverything : config.coverage, blocks,
                warps_per_block),
      progress(services.sink, config, code.next_note_seconds),
      parameter_bytes_(parameter_bytes.begin(), parameter_bytes.end()) {
  CHECK(blocks != 0 && warps_per_block != 0 && warps_per_block <= kMostWarps);
  CHECK(together.Volume() <= kMostClusterBlocks);
  CHECK(Divided(config.grid, together).Volume() * together.Volume() == blocks);
  if (settings.rehearses) {
    sample_ = SampleOfBlocks(GridOfTurns());
    turns = sample_.size();
    schedule.LimitTo(turns);
    EndWith(turns - 1);
  }
  parameters.range = {kParameterWindow, parameter_bytes.size()};
  parameters.data = parameter_bytes_.data();
  parameters.defined_prefix = parameter_bytes.size();
  memory.ViewFrom(config.device);
  FindPointers();
  Enter();
  services.owned_objects.Mark(*this, ObjectsWorthProof());
  for (const LaunchInput& input : code.inputs) {
    std::byte* row = reinterpret_cast<std::byte*>(inputs.data()) + input.offset;
    const uint64_t value = ValueOf(input, workspace);
    if (input.width == Width::k64) {
      std::fill_n(reinterpret_cast<uint64_t*>(row), kLanes, value);
    } else {
      std::fill_n(reinterpret_cast<uint32_t*>(row), kLanes, value);
    }
  }
}

uint64_t LaunchState::BlockAt(uint64_t turn, uint32_t rank) const {
  const uint64_t number = sample_.empty() ? turn : sample_[turn];
  if (clusters == blocks) return number;
  const Dim3 grid = config.grid;
  const Dim3 cluster = Unflatten(number, Divided(grid, together)), own = Unflatten(rank, together);
  const auto along = [&](uint32_t Dim3::*axis) -> uint64_t {
    return cluster.*axis * together.*axis + own.*axis;
  };
  return (along(&Dim3::z) * grid.y + along(&Dim3::y)) * grid.x + along(&Dim3::x);
}

uint64_t LaunchState::TurnOf(uint64_t block) const {
  const Dim3 grid = GridOfTurns(), place = Divided(Unflatten(block, config.grid), together);
  return (uint64_t{place.z} * grid.y + place.y) * grid.x + place.x;
}

Dim3 LaunchState::GridOfTurns() const { return Divided(config.grid, together); }

void LaunchState::Spend(Cost spent) {
  constexpr Cost kLongLaunch = 100 * kMillisecond;
  const Cost before = cost.fetch_add(spent, std::memory_order_relaxed);
  if (before >= kLongLaunch || before + spent < kLongLaunch) return;
  if (settings.rehearses || cooperative || traits.may_wait_for_blocks || schedule.is_limited())
    return;
  schedule.PullAhead(TellingBlocks(GridOfTurns()));
}

bool LaunchState::SearchBelowFaults() {
  std::vector<uint64_t> faulty = faults.UnreportedBlocks();
  for (uint64_t& each : faulty) each = TurnOf(each);
  return schedule.SearchBelow(faulty);
}

bool LaunchState::InOneCluster(uint64_t block, uint64_t other) const {
  return Divided(Unflatten(block, config.grid), config.ClusterSize()) ==
         Divided(Unflatten(other, config.grid), config.ClusterSize());
}

void LaunchState::Enter() {
  for (const PointerRoot& root : code.roots) {
    const Tag tag = TagOf(root);
    if (!tag.binds()) continue;
    if (!IsInOrAtEnd(tag.source()->origin.value, tag.extent())) shifted_uses_ |= root.uses;
    if (tag.extent().object->freed) continue;
    tag.extent().object->launch.uses |= root.uses;
    tag.extent().object->ExtendDefinedPrefix();
  }
}

// Those that would need a shadow, and that only the arguments lead to.
std::vector<MemoryObject*> LaunchState::ObjectsWorthProof() const {
  std::vector<MemoryObject*> objects;
  if (!settings.detect_races || settings.rehearses || (code.unrooted_uses | shifted_uses_) != 0)
    return objects;
  for (const PointerRoot& root : code.roots) {
    const Tag tag = TagOf(root);
    if (!tag.binds()) continue;
    MemoryObject* const object = tag.extent().object;
    if (UsesMayRace(UsesOf(*object)) && std::ranges::count(objects, object) == 0)
      objects.push_back(object);
  }
  for (const PointerSource& variable : variables_) {
    if (variable.extent != nullptr) std::erase(objects, variable.extent->object);
  }
  return objects;
}

void LaunchState::Unpark() {
  memory.ViewFrom(config.device);
  Enter();
  parking.BeginTurn();
  extra_clusters = 0;
}

void LaunchState::Leave() {
  for (const PointerRoot& root : code.roots) {
    if (const Tag tag = TagOf(root); tag.binds()) tag.extent().object->launch.uses = 0;
  }
}

void LaunchState::FindPointers() {
  words_.resize(parameters.range.size / 8);
  uint32_t number = 0;
  for (const KernelParameter& parameter : code.facts.info.parameters) {
    const uint64_t end = std::min<uint64_t>(parameter.offset + parameter.size, 8 * words_.size());
    for (uint64_t at = RoundUp(parameter.offset, 8); at + 8 <= end; at += 8) {
      PointerSource& word = words_[at / 8];
      std::memcpy(&word.origin.value, parameters.data + at, 8);
      word.origin.kind = PointerOrigin::Kind::kArgument;
      word.origin.argument = number;
      word.origin.inside_argument = !code.entry().source->parameters[number].dimensions.empty();
      word.extent = memory.ExtentOf(word.origin.value);
    }
    ++number;
  }
  variables_.resize(code.roots.size());
  for (size_t i = 0; i < code.roots.size(); ++i) {
    const PointerRoot& root = code.roots[i];
    if (root.variable != 0) {
      variables_[i] = {memory.ExtentOf(root.variable),
                       {PointerOrigin::Kind::kObject, root.variable}};
    }
  }
}

Tag LaunchState::ParameterTag(uint64_t offset) const {
  return offset / 8 < words_.size() ? Tag::Of(&words_[offset / 8]) : Tag();
}

Tag LaunchState::TagOf(const PointerRoot& root) const {
  if (root.variable == 0) return ParameterTag(root.offset);
  return Tag::Of(&variables_[&root - code.roots.data()]);
}

uint64_t LaunchState::ValueOf(const LaunchInput& input, Address workspace) const {
  uint64_t value = 0;
  switch (input.kind) {
    case LaunchInput::Kind::kParameter:
      if (input.index + input.bytes <= parameters.range.size) {
        std::memcpy(&value, parameters.data + input.index, input.bytes);
      }
      return Extend(value, 8 * input.bytes, input.is_signed);
    case LaunchInput::Kind::kBlockSize:
      return Axis(config.block, input.index);
    case LaunchInput::Kind::kGridSize:
      return Axis(config.grid, input.index);
    case LaunchInput::Kind::kClusterSize:
      return Axis(config.ClusterSize(), input.index);
    case LaunchInput::Kind::kClusterBlocks:
      return config.ClusterSize().Volume();
    case LaunchInput::Kind::kHasCluster:
      return config.cluster ? kAllLanes : 0;
    case LaunchInput::Kind::kDynamicShared:
      return config.dynamic_shared_bytes + input.index * code.facts.static_shared_bytes;
    case LaunchInput::Kind::kWorkspace:
      return workspace >> (32 * input.index);
    case LaunchInput::Kind::kTag:
      for (const uint32_t root : code.root_sets[input.index]) {
        value = Tag::OfSum(value, TagOf(code.roots[root]).bits());
      }
  }
  return value;
}

}  // namespace cudacheck::engine
