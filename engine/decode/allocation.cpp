// Lifetimes, and from them slots: registers that never live together share one.
#include <algorithm>
#include <numeric>
#include <queue>

#include "engine/decode/passes.h"

namespace cudacheck::engine {
namespace {

// Slots of one bank. A slot keeps its width, so that a lane's bytes stay that lane's.
class SlotPool {
 public:
  explicit SlotPool(Bank bank) : bank_(bank) {}

  Slot Take(Width width, const Lifetime& lifetime) {
    for (; !taken_.empty() && std::get<0>(taken_.top()) < lifetime.first; taken_.pop()) {
      free_[int(std::get<1>(taken_.top()))].push_back(std::get<2>(taken_.top()));
    }
    std::vector<uint32_t>& free = free_[int(width)];
    if (free.empty()) {
      const uint32_t grown = bytes_ + std::max(BytesOf(width), BytesOf(Width::k32));
      for (; bytes_ < grown; bytes_ += BytesOf(width)) free.push_back(bytes_);
    }
    const uint32_t offset = free.back();
    free.pop_back();
    taken_.emplace(lifetime.last, width, offset);
    return {bank_, offset};
  }
  uint32_t bytes() const { return bytes_; }

 private:
  using Taken = std::tuple<uint32_t, Width, uint32_t>;  // until, width, offset

  Bank bank_;
  uint32_t bytes_ = 0;
  std::priority_queue<Taken, std::vector<Taken>, std::greater<>> taken_;
  std::array<std::vector<uint32_t>, 4> free_;
};

void AssignSlots(Body& body, SlotPool& frame, SlotPool& scratch) {
  const std::vector<Lifetime> lifetimes = LifetimesOf(body);
  std::vector<uint32_t> order(lifetimes.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [&](uint32_t value) { return lifetimes[value].first; });
  for (const uint32_t value : order) {
    const Lifetime& lifetime = lifetimes[value];
    ValueInfo& info = body.values[value];
    if (lifetime.first > lifetime.last) continue;
    info.fixed = (lifetime.interrupted ? frame : scratch).Take(info.width, lifetime);
  }
}

}  // namespace

std::vector<Lifetime> LifetimesOf(Body& body) {
  const size_t count = body.values.size();
  std::vector<Lifetime> lifetimes(count);
  std::vector<std::vector<uint32_t>> exposed(count), defining(count);
  std::vector<uint32_t> starts, stretches(count);
  const auto reach = [&](uint32_t value, uint32_t position) {
    lifetimes[value].first = std::min(lifetimes[value].first, position);
    lifetimes[value].last = std::max(lifetimes[value].last, position);
  };

  uint32_t position = 0, stretch = 0;
  for (uint32_t block = 0; block < body.blocks.size(); ++block) {
    starts.push_back(position);
    for (const Instruction& instruction : body.blocks[block].instructions) {
      for (const bool writing : {false, true}) {
        for (int slot = 0; slot < kSlots; ++slot) {
          const auto value = uint32_t(instruction.values[slot]);
          if (value == 0 || body.values[value].fixed || instruction.info.Writes(slot) != writing) {
            continue;
          }
          if (lifetimes[value].first == ~0u) stretches[value] = stretch;
          lifetimes[value].interrupted |= stretches[value] != stretch;
          reach(value, position + writing);
          // An access writes some lanes' results before it has read all lanes' operands.
          if (instruction.IsAccess()) reach(value, position + 1);
          if (!defining[value].empty() && defining[value].back() == block) continue;
          (writing ? defining : exposed)[value].push_back(block);
        }
      }
      position += 2;
      stretch += instruction.flow != Flow::kNext;
    }
  }
  starts.push_back(position);

  std::vector<uint32_t> live_in(body.blocks.size()), defines(body.blocks.size());
  for (uint32_t value = 1; value < count; ++value) {
    for (const uint32_t block : defining[value]) defines[block] = value;
    for (std::vector<uint32_t>& work = exposed[value]; !work.empty();) {
      const uint32_t block = work.back();
      work.pop_back();
      if (std::exchange(live_in[block], value) == value) continue;
      reach(value, starts[block]);
      lifetimes[value].interrupted = true;
      lifetimes[value].live_at_entry |= block == 0;
      for (const uint32_t before : body.blocks[block].predecessors) {
        reach(value, starts[before + 1] - 1);
        if (defines[before] != value) work.push_back(before);
      }
    }
  }
  return lifetimes;
}

bool EmitOps(Body& body, FunctionCode& function, KernelCode& kernel) {
  SlotPool frame(Bank::kFrame), scratch(Bank::kScratch);
  AssignSlots(body, frame, scratch);
  if (std::max(frame.bytes(), scratch.bytes()) > Slot::kMostBytes) return false;
  function.register_bytes = frame.bytes();
  kernel.scratch_bytes = std::max(kernel.scratch_bytes, scratch.bytes());

  std::vector<uint32_t> starts;
  uint32_t count = 0;
  for (BasicBlock& block : body.blocks) {
    starts.push_back(count);
    std::vector<Instruction>& list = block.instructions;
    if (list.back().flow == Flow::kJump && list.back().label == starts.size()) list.pop_back();
    count += list.size();
  }
  function.ops.reserve(count + 1);
  function.infos.reserve(count);
  body.ForEachInstruction([&](const Instruction& instruction) {
    Op& op = function.ops.emplace_back(instruction.op);
    OpInfo& info = function.infos.emplace_back(instruction.info);
    info.function = &function;
    op.info = &info;
    for (int slot = 0; slot < kSlots; ++slot) {
      const ValueInfo& value = body[instruction.values[slot]];
      op.slots[slot] = value.fixed.value_or(Slot());
      if (info.Writes(slot) && op.slots[slot].bank() != Bank::kScratch)
        op.shares_results = kAllLanes;
    }
    if (instruction.flow == Flow::kBranch || instruction.flow == Flow::kJump) {
      op.target = function.ops.data() + starts[instruction.label];
      op.immediate =
          std::max<int64_t>(&op + 1 - op.target, 0);  // the fuel that a loop's turn takes
    }
  });
  return true;
}

}  // namespace cudacheck::engine
