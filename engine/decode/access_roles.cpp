// What each access is for, as far as the race check needs to know.
#include <algorithm>

#include "absl/container/flat_hash_map.h"
#include "base/function_names.h"
#include "engine/decode/passes.h"

namespace cudacheck::engine {
namespace {

bool IsShared(const VirtualOp& access) { return access.info.widths[kAddressSlot] == Width::k32; }

bool AnyResultIn(const std::vector<bool>& values, const VirtualOp& instruction) {
  for (const int slot : Lanes(instruction.info.results)) {
    if (values[uint32_t(instruction.values[slot])]) return true;
  }
  return false;
}

bool InAny(const std::vector<FrameRange>& ranges, int64_t offset) {
  return std::ranges::any_of(
      ranges, [&](FrameRange range) { return uint64_t(offset - range.offset) < range.size; });
}

// Finds out whether the result of each atomic is used. In -G code an atomic lies in a function that
// returns the result, so there only each call can tell.
void FindResultUses(Body& body, const FunctionCode& function) {
  const std::vector<bool> used = ValuesReaching(body, [&](const VirtualOp& each, int) {
    const bool returns =
        each.frame_access == FrameAccess::kStore && InAny(function.results, each.op.immediate);
    return HasEffect(body, each) && !returns;
  });
  DeviceCall* call = nullptr;
  body.ForEachOp([&](VirtualOp& each) {
    if (each.call != nullptr) {
      call = each.call;
    } else if (each.frame_access == FrameAccess::kLoad && call != nullptr &&
               InAny(call->results, each.op.immediate)) {
      call->result_use = std::max(
          call->result_use, AnyResultIn(used, each) ? ResultUse::kUsed : ResultUse::kReturned);
    } else if (each.IsAccess() && each.info.access.kind == AccessKind::kAtomic) {
      each.info.access.polls = body[each.values[0]].uses != 0;
      each.info.access.result_is_returned = each.info.access.polls && !AnyResultIn(used, each);
    }
  });
}

// What has been done to a loaded value.
enum class Modification : uint8_t { kAnything, kNothing, kMasked };

Modification ModificationAfter(Body& body, const VirtualOp& instruction,
                               const std::vector<Modification>& changes) {
  Modification change = Modification::kAnything;
  int varying = 0;
  for (int slot = 1; slot < kSlots; ++slot) {
    const std::optional<Slot> fixed = body[instruction.values[slot]].fixed;
    if (!instruction.info.Reads(slot) || (fixed && fixed->bank() <= Bank::kLaunch)) continue;
    change = changes[uint32_t(instruction.values[slot])];
    ++varying;
  }
  if (varying != 1 || change == Modification::kAnything) return Modification::kAnything;
  switch (instruction.info.spread) {
    case Spread::kAnd:
    case Spread::kOr:
      return Modification::kMasked;
    case Spread::kMove:  // these three convert to and from bool
    case Spread::kEqual:
    case Spread::kSelect:
      return change;
    default:
      return Modification::kAnything;
  }
}

// Pairs each store with an earlier load of the same address expression.
void FindUpdates(Body& body) {
  constexpr size_t kMostLoads = 8;
  std::vector<uint64_t> numbers(body.values.size());
  for (size_t value = 0; value < numbers.size(); ++value) numbers[value] = absl::HashOf(value);
  std::vector<std::vector<uint64_t>> loaded(body.values.size());  // the addresses behind a value
  std::vector<Modification> changes(body.values.size());
  absl::flat_hash_map<uint64_t, std::vector<VirtualOp*>> loads;
  body.ForEachOp([&](VirtualOp& instruction) {
    const auto index = [&](int slot) { return uint32_t(instruction.values[slot]); };
    const Op& op = instruction.op;
    if (instruction.IsAccess()) {
      AccessInfo& access = instruction.info.access;
      const uint64_t address = absl::HashOf(numbers[index(kAddressSlot)], op.immediate);
      for (int slot = 0; slot < access.elements; ++slot) {
        if (access.kind == AccessKind::kRead) {
          numbers[index(slot)] = absl::HashOf(address, slot);
          loaded[index(slot)] = {address};
          changes[index(slot)] = Modification::kNothing;
        } else if (access.kind == AccessKind::kWrite) {
          access.stores_modified |= std::ranges::count(loaded[index(slot)], address) != 0;
        }
      }
      if (access.kind == AccessKind::kRead) loads[address].push_back(&instruction);
      if (access.kind != AccessKind::kWrite) return;
      access.sets_fixed_bits = access.stores_modified && access.elements == 1 &&
                               changes[index(0)] == Modification::kMasked;
      for (VirtualOp* load : std::exchange(loads[address], {})) {
        load->info.access.read_modify_write = access.read_modify_write = true;
        load->info.access.sets_fixed_bits = access.sets_fixed_bits;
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
      changes[index(0)] = ModificationAfter(body, instruction, changes);
      if (instruction.pure && body.values[index(0)].definitions == 1) numbers[index(0)] = number;
    }
  });
}

// Loops are contiguous, so a value that has one definition, with the head of a loop between that
// and a use, most likely stays the same in that loop.
void FindFixedAddresses(Body& body) {
  std::vector<uint32_t> heads_before(body.values.size());
  absl::flat_hash_map<std::pair<Value, int64_t>, uint8_t> numbers;
  uint32_t heads = 0;
  for (uint32_t index = 0; index < body.blocks.size(); ++index) {
    BasicBlock& block = body.blocks[index];
    heads += std::ranges::any_of(block.predecessors, [&](uint32_t from) { return from >= index; });
    for (VirtualOp& instruction : block.ops) {
      const Value address = instruction.values[kAddressSlot];
      if (instruction.IsAccess() && !IsShared(instruction) && block.in_loop &&
          body[address].definitions <= 1 && heads_before[uint32_t(address)] != heads) {
        instruction.info.access.fixed_address =
            numbers.try_emplace({address, instruction.op.immediate}, numbers.size() + 1)
                .first->second;
      }
      for (const int slot : Lanes(instruction.info.results))
        heads_before[uint32_t(instruction.values[slot])] = heads;
    }
  }
}

AccessClass ClassOf(const AccessInfo& access) {
  using enum AccessClass;
  const bool reads = access.kind == AccessKind::kRead;
  if (access.ordering.strength == Strength::kWeak) return reads ? kRead : kWrite;
  if (access.ordering.strength == Strength::kVolatile)
    return reads ? kVolatileRead : kVolatileWrite;
  if (!access.ordering.spans_grid()) return reads ? kBlockRead : kBlockWrite;
  return reads ? kAtomicRead : kAtomicWrite;
}

// A peek is a weak load that prepares an atomic: the expected value of an atomicCAS, a test that
// spares an atomicMax, or the next link of a list. The atomic must come before the next barrier.
void FindPeeks(Body& body, const FunctionCode& function, const std::vector<bool>& deciding,
               bool shared) {
  const auto in_space = [&](const VirtualOp& each) {
    return each.IsAccess() && IsShared(each) == shared;
  };
  const std::vector<bool> guiding = ValuesReaching(body, [&](const VirtualOp& each, int slot) {
    const AccessInfo& access = each.info.access;
    if (!in_space(each) || access.kind == AccessKind::kWrite) return false;
    return slot == kAddressSlot || (access.kind == AccessKind::kAtomic && !access.counts);
  });
  std::vector<bool> atomic_at_start(body.blocks.size());
  for (bool changed = true; std::exchange(changed, false);) {
    for (size_t index = body.blocks.size(); index-- > 0;) {
      bool atomic_follows = false;
      for (auto it = body.blocks[index].ops.rbegin(); it != body.blocks[index].ops.rend(); ++it) {
        AccessInfo& access = it->info.access;
        if (it->is_barrier) {
          atomic_follows = false;
        } else if (it->flow == Flow::kBranch || it->flow == Flow::kJump) {
          atomic_follows |= atomic_at_start[it->label];
        } else if (it->call != nullptr || (it->flow == Flow::kEnd && !function.source->is_kernel) ||
                   (in_space(*it) && access.kind == AccessKind::kAtomic)) {
          atomic_follows = true;  // or may, in another function
        } else if (atomic_follows && in_space(*it) && access.access_class == AccessClass::kRead &&
                   (AnyResultIn(deciding, *it) || AnyResultIn(guiding, *it))) {
          access.access_class = AccessClass::kPeek;
        }
      }
      if (atomic_follows && !atomic_at_start[index]) atomic_at_start[index] = changed = true;
    }
  }
}

// Triton compiles Python, and fixes the size of a block, which Numba does not.
bool HidesThreads(const FunctionCode& entry) {
  const auto fixes_block = [](const auto& attribute) { return attribute.name == "reqntid"; };
  const auto is_python = [](const auto& file) { return file.second.ends_with(".py"); };
  return std::ranges::any_of(entry.source->attributes, fixes_block) &&
         std::ranges::any_of(entry.module->files, is_python);
}

}  // namespace

void ListSites(KernelCode& kernel) {
  for (FunctionCode& function : kernel.functions) {
    for (const Op& op : function.ops) {
      kernel.releases |= op.info->access.ordering.releases;
      if (op.info->spread != Spread::kAccess) continue;
      function.infos[op.info - function.infos.data()].site = kernel.sites.size();
      kernel.sites.push_back(&op);
    }
  }
  kernel.owned_by_library = kernel.entry().owned_by_library;
  kernel.hides_threads = HidesThreads(kernel.entry());
  for (SharedVariable& variable : kernel.shared)
    variable.owned_by_library = variable.is_reserved || IsOwnedByLibrary(variable.name);
}

void ClassifyAccesses(Body& body, const FunctionCode& function, KernelCode& kernel) {
  FindUpdates(body);
  FindFixedAddresses(body);
  FindResultUses(body, function);
  // A value that leaves through the frame may decide a branch elsewhere.
  const std::vector<bool> deciding = ValuesReaching(
      body, [&](const VirtualOp& each, int) { return !each.IsAccess() && HasEffect(body, each); });
  const std::vector<bool> addressing = ValuesReaching(body, [](const VirtualOp& each, int slot) {
    return each.IsAccess() && slot == kAddressSlot;
  });
  for (BasicBlock& block : body.blocks) {
    for (VirtualOp& instruction : block.ops) {
      if (!instruction.IsAccess()) continue;
      AccessInfo& access = instruction.info.access;
      const bool is_shared = IsShared(instruction), decides = AnyResultIn(deciding, instruction);
      access.steers = decides || AnyResultIn(addressing, instruction);
      const bool may_repeat = block.in_loop || !function.source->is_kernel;
      access.may_repeat = may_repeat;
      Strength& strength = access.ordering.strength;
      if (access.kind == AccessKind::kRead && strength != Strength::kWeak) {
        // A volatile load counts as polling a flag if its value decides something.
        if (decides && (!is_shared || may_repeat)) strength = Strength::kAtomic;
        access.polls = strength == Strength::kAtomic;
      }
      // Adding zero is a common way to read a flag.
      const bool counts = access.counts && body[instruction.values[1]].constant != 0;
      access.waits = access.polls && may_repeat && !counts && !access.ordering.releases;
      access.access_class = ClassOf(access);
      if (access.kind == AccessKind::kWrite && !is_shared) {
        const bool is_plain = instruction.info.is_load_or_store && access.elements == 1;
        kernel.stored_constant.Add(is_plain ? body[instruction.values[0]].constant : std::nullopt,
                                   access.bytes());
      }
      kernel.polls |= access.polls && !is_shared;
      kernel.waits |= access.waits;
      kernel.copies_asynchronously |= access.ordering.completion != Completion::kAtOnce;
    }
  }
  for (const bool shared : {false, true}) FindPeeks(body, function, deciding, shared);
}

}  // namespace cudacheck::engine
