// What each access is for, as far as the race check needs to know.
#include <algorithm>

#include "absl/container/flat_hash_map.h"
#include "device/cpu/engine/decode/passes.h"

namespace cudacheck::cpu {
namespace {

// The values that may decide a branch, or leave the function through its frame.
std::vector<bool> DecidingValues(Body& body) {
  std::vector<bool> deciding(body.values.size());
  for (bool changed = true; std::exchange(changed, false);) {
    for (auto block = body.blocks.rbegin(); block != body.blocks.rend(); ++block) {
      for (auto it = block->instructions.rbegin(); it != block->instructions.rend(); ++it) {
        if (it->IsAccess()) continue;
        const Value result = it->values[0];
        if (it->pure && !deciding[uint32_t(result)] && !body[result].fixed) continue;
        for (int slot = 0; slot < kSlots; ++slot) {
          if (!it->info.Reads(slot) || deciding[uint32_t(it->values[slot])]) continue;
          deciding[uint32_t(it->values[slot])] = changed = true;
        }
      }
    }
  }
  return deciding;
}

// Pairs each store with an earlier load of the same address expression.
void FindUpdates(Body& body) {
  constexpr size_t kMostLoads = 8;
  std::vector<uint64_t> numbers(body.values.size());
  for (size_t value = 0; value < numbers.size(); ++value) numbers[value] = absl::HashOf(value);
  std::vector<std::vector<uint64_t>> loaded(body.values.size());  // the addresses behind a value
  absl::flat_hash_map<uint64_t, std::vector<Instruction*>> loads;
  body.ForEachInstruction([&](Instruction& instruction) {
    const auto index = [&](int slot) { return uint32_t(instruction.values[slot]); };
    const Op& op = instruction.op;
    if (instruction.IsAccess()) {
      AccessInfo& access = instruction.info.access;
      const uint64_t address = absl::HashOf(numbers[index(kAddressSlot)], op.immediate);
      for (int slot = 0; slot < access.elements; ++slot) {
        if (access.kind == AccessKind::kRead) {
          numbers[index(slot)] = absl::HashOf(address, slot);
          loaded[index(slot)] = {address};
        } else if (access.kind == AccessKind::kWrite) {
          access.derives |= std::ranges::count(loaded[index(slot)], address) != 0;
        }
      }
      if (access.kind == AccessKind::kRead) loads[address].push_back(&instruction);
      if (access.kind != AccessKind::kWrite) return;
      for (Instruction* load : std::exchange(loads[address], {})) {
        load->info.access.updates = access.updates = true;
      }
    } else if (instruction.info.Writes(0)) {
      uint64_t number = absl::HashOf(op.run, op.function, op.immediate);
      std::vector<uint64_t> sources;
      for (int slot = 1; slot < kSlots; ++slot) {
        number = absl::HashOf(number, numbers[index(slot)]);
        for (const uint64_t address : loaded[index(slot)]) {
          if (sources.size() < kMostLoads) sources.push_back(address);
        }
      }
      loaded[index(0)] = std::move(sources);
      if (instruction.pure && body.values[index(0)].definitions == 1) numbers[index(0)] = number;
    }
  });
}

}  // namespace

void ClassifyAccesses(Body& body, KernelCode& kernel, bool is_kernel) {
  FindUpdates(body);
  const std::vector<bool> deciding = DecidingValues(body);
  for (BasicBlock& block : body.blocks) {
    for (Instruction& instruction : block.instructions) {
      if (!instruction.IsAccess()) continue;
      AccessInfo& access = instruction.info.access;
      const bool is_shared = instruction.info.widths[kAddressSlot] == Width::k32;
      kernel.global_sites += !is_shared;
      if (access.kind == AccessKind::kAtomic) {
        access.acquires = body[instruction.values[0]].uses != 0;
      } else if (access.kind == AccessKind::kRead && access.ordering != Ordering::kPlain) {
        // A volatile load is a look at a flag if something is decided by it.
        bool decides = false;
        for (int slot = 0; slot < access.elements; ++slot) {
          decides |= deciding[uint32_t(instruction.values[slot])];
        }
        if (decides && (!is_shared || block.in_loop || !is_kernel))
          access.ordering = Ordering::kFlag;
        access.acquires = access.ordering == Ordering::kFlag;
      }
      kernel.polls |= access.acquires && !is_shared;
    }
  }
}

}  // namespace cudacheck::cpu
