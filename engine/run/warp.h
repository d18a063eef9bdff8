// A warp: its registers, its stack, and the paths on which its lanes have parted ways.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "engine/code/op.h"
#include "engine/run/local_memory.h"

namespace cudacheck::engine {

class Block;
class LaunchState;
class RegisterShadows;

// One call of a function, by some lanes together.
struct Activation {
  const FunctionCode* code = nullptr;
  Activation* caller = nullptr;
  const Op* call = nullptr;
  LaneMask lanes = 0;  // those that have not returned
  uint32_t depth = 0;
  uint32_t local_base = 0, local_top = 0;
  uint64_t priority = 0;  // deeper and later calls run first
  uint64_t chain = 0;     // a hash of the calls that led here
  std::vector<Row<uint32_t>> registers;
};

// The rows of Bank::kExchange.
struct Exchange {
  Row<uint64_t> wide_value;
  Row<uint32_t> value, members, source_lane, result;
};

// What the runtime API inside kernels keeps for a thread.
struct DeviceRuntimeState {
  uint32_t last_error = 0;
  bool found_no_room = false;  // its last launch was past the limit of pending ones
};

enum class Wait : uint8_t { kNone, kWarp, kBarrier, kSpin };

// Lanes that are at the same op of the same call.
struct Path {
  const Op* next = nullptr;
  Activation* activation = nullptr;
  LaneMask lanes = 0;
  Wait wait = Wait::kNone;
  uint8_t barrier = 0;
  uint64_t state_hash = 0;  // at the end of its last time slice
};

class Warp {
 public:
  enum class State : uint8_t { kReady, kAtBarrier, kExited };

  Warp();
  ~Warp();

  void Start(Block& block, uint32_t index, LaneMask lanes);
  // Runs until all lanes have exited or wait at a barrier, or a time slice ends.
  void Run();

  // For handlers.

  template <typename T>
  T* At(Slot slot) const {
    return reinterpret_cast<T*>(banks[int(slot.bank())] + slot.offset());
  }
  LaneMask& Predicate(Slot slot) const { return *At<LaneMask>(slot); }
  uint64_t Get(Slot slot, Width width, int lane) const {
    if (width == Width::k32) return At<uint32_t>(slot)[lane];
    return width == Width::k64 ? At<uint64_t>(slot)[lane] : HasLane(Predicate(slot), lane);
  }
  uint64_t Get(const Op& op, int slot, int lane) const {
    return Get(op.slots[slot], op.info->widths[slot], lane);
  }
  void Set(const Op& op, int slot, int lane, uint64_t value) const;

  // Whether the op has to leave the inactive lanes of its results as they are.
  bool MustBlend(const Op& op) const { return (idle & op.shares_results) != 0; }
  void SetPredicate(Slot slot, LaneMask value) const {
    LaneMask& predicate = Predicate(slot);
    predicate = (predicate & ~active) | (value & active);
  }

  // Sends some of the active lanes elsewhere.
  void Split(LaneMask lanes, const Op* next) {
    paths_[path_count_++] = {next, activation, lanes};
    active &= ~lanes;
    idle |= lanes;
    if (next < stop_at) stop_at = next;
  }
  // Makes the scheduler choose anew once the handler returns.
  void Interrupt() { stop_at = nullptr; }
  void Suspend(Wait wait, uint8_t barrier = 0) {
    current_.wait = wait;
    current_.barrier = barrier;
    Interrupt();
  }
  void Exit(LaneMask lanes) {
    live &= ~lanes;
    active &= ~lanes;
    acted = true;
    if (active == 0) Interrupt();
  }
  // The op may be part of a wait for another thread, so the time slice should end soon.
  void Poll() {
    fuel -= kPollCost;
    polled_fuel_ += kPollCost;
  }
  void EndSlice(const Op& op);

  // False if the stack overflows.
  bool PushCall(const FunctionCode& callee, const Op& call);
  void PopCall();
  bool GrowStack(uint64_t top);

  // For the block.

  std::span<Path> paths() { return {paths_.data(), path_count_}; }
  void Release(Wait wait, LaneMask lanes);
  // Whether its last turn showed that only another thread can bring it further.
  bool stuck() const { return stuck_; }
  bool sliced() const { return slice_ended_; }
  bool polled() const { return polled_slices_ != 0; }

  uint32_t Thread(int lane) const { return index * kLanes + lane; }

  std::array<std::byte*, kBanks> banks{};
  const Op* stop_at = nullptr;  // where other lanes wait
  LaneMask active = 0;
  LaneMask idle = 0;  // live, but on another path
  LaneMask live = 0;
  int32_t fuel = 0;      // ops left in the time slice, counted at loops and calls
  bool tainted = false;  // whether a register or the stack may hold undefined bits
  bool acted = false;    // changed something that another thread can see
  State state = State::kExited;
  uint32_t index = 0;
  Activation* activation = nullptr;
  Block* block = nullptr;
  LaunchState* launch = nullptr;
  LaneMask excused = 0;  // lanes whose access through an undefined address has been reported
  LocalMemory local;
  std::unique_ptr<RegisterShadows> shadows;
  std::array<DeviceRuntimeState, kLanes> runtime_states;
  std::array<uintptr_t, 32> last_places{};  // of some ops' accesses, for prefetching
  Exchange exchange;

 private:
  static constexpr int32_t kSlice = 1 << 16, kPollCost = kSlice / 8;

  bool Resume();
  bool ResolveWaits();
  void Enter(Activation& callee, const FunctionCode& code);
  void Refuel();
  uint64_t HashState(const Op& op) const;

  Path current_;
  uint32_t path_count_ = 0;
  bool slice_ended_ = false, stuck_ = false, spinners_progress_ = false;
  int32_t slice_ = 0, polled_fuel_ = 0;
  uint32_t polled_slices_ = 0;
  uint64_t executed_ = 0, calls_ = 0;
  Activation kernel_;
  std::vector<std::unique_ptr<Activation>> activations_;
  std::vector<Activation*> spare_activations_;
  std::array<Path, kLanes> paths_;
};

}  // namespace cudacheck::engine
