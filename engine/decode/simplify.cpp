// Makes the function shorter. nvcc's PTX is close to single assignment, which keeps this simple.

#include "engine/decode/builder.h"
#include "engine/decode/passes.h"

namespace cudacheck::engine {

namespace {

// `t = ...; r = t` becomes `r = ...`.
void WriteCopiesDirectly(Body& body, std::vector<VirtualOp>& list) {
  size_t kept = 0;
  for (const VirtualOp& next : list) {
    VirtualOp* last = kept != 0 ? &list[kept - 1] : nullptr;
    const ValueInfo& copied = body[next.values[1]];
    if (next.is_copy && last != nullptr && last->pure && last->values[0] == next.values[1] &&
        last->derivation != Derivation::kLoad && !copied.fixed && copied.uses == 1 &&
        copied.definitions == 1) {
      body[next.values[0]].is_window |= copied.is_window;
      last->values[0] = next.values[0];
    } else {
      list[kept++] = next;
    }
  }
  list.resize(kept);
}

}  // namespace

void InitialiseRegisters(Builder& builder) {
  Body& body = builder.body();
  const std::vector<LiveRange> ranges = LiveRangesOf(body);
  std::vector<VirtualOp> start;
  builder.EmitInto(start, [&] {
    for (uint32_t value = 1; value < ranges.size(); ++value) {
      if (!ranges[value].live_at_entry) continue;
      builder.Copy(Value(value), builder.Constant(0, body.values[value].width));
      if (builder.function().owned_by_library) continue;
      start.back().is_copy = false;
      start.back().is_placeholder = true;
    }
  });
  std::vector<VirtualOp>& entry = body.blocks[0].ops;
  entry.insert(entry.begin(), start.begin(), start.end());
}

void CountUses(Body& body) {
  for (ValueInfo& value : body.values) value.definitions = value.uses = 0;
  body.ForEachOp([&](const VirtualOp& instruction) {
    for (int slot = 0; slot < kSlots; ++slot) {
      ValueInfo& value = body[instruction.values[slot]];
      ++(instruction.info.Writes(slot) ? value.definitions : value.uses);
    }
  });
}

void PropagateCopies(Body& body) {
  CountUses(body);
  const auto is_stable = [&](Value value) {
    return body[value].fixed ? body[value].read_only() : body[value].definitions == 1;
  };
  std::vector<Value> originals(body.values.size());
  body.ForEachOp([&](VirtualOp& instruction) {
    for (int slot = 0; slot < kSlots; ++slot) {
      const Value original = originals[uint32_t(instruction.values[slot])];
      if (original != Value::kNone) instruction.values[slot] = original;
    }
    const Value to = instruction.values[0], from = instruction.values[1];
    if (instruction.is_copy && is_stable(to) && is_stable(from)) originals[uint32_t(to)] = from;
  });
  RemoveDeadCode(body);
  for (BasicBlock& block : body.blocks) WriteCopiesDirectly(body, block.ops);
}

std::vector<bool> ValuesReaching(Body& body,
                                 absl::FunctionRef<bool(const VirtualOp&, int slot)> is_goal) {
  std::vector<bool> reaching(body.values.size());
  for (bool changed = true; std::exchange(changed, false);) {
    for (auto block = body.blocks.rbegin(); block != body.blocks.rend(); ++block) {
      for (auto it = block->ops.rbegin(); it != block->ops.rend(); ++it) {
        const bool passes_on = it->pure && reaching[uint32_t(it->values[0])];
        for (int slot = 0; slot < kSlots; ++slot) {
          if (!it->info.Reads(slot) || reaching[uint32_t(it->values[slot])]) continue;
          if (passes_on || is_goal(*it, slot))
            reaching[uint32_t(it->values[slot])] = changed = true;
        }
      }
    }
  }
  return reaching;
}

bool HasEffect(Body& body, const VirtualOp& instruction) {
  return !instruction.pure || body[instruction.values[0]].fixed;
}

void RemoveDeadCode(Body& body) {
  const std::vector<bool> needed =
      ValuesReaching(body, [&](const VirtualOp& each, int) { return HasEffect(body, each); });
  for (BasicBlock& block : body.blocks) {
    std::erase_if(block.ops, [&](const VirtualOp& each) {
      return !HasEffect(body, each) && !needed[uint32_t(each.values[0])];
    });
  }
  CountUses(body);
}

}  // namespace cudacheck::engine
