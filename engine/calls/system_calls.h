// The functions that a kernel may call without defining them.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "engine/code/kernel_code.h"
#include "engine/run/fault_log.h"

namespace cudacheck::engine {

// Null if the engine has no such function.
SystemCall FindSystemCall(std::string_view name);

inline constexpr size_t kLongestText = 1 << 20;

// One lane's view of a call.
struct LaneCall {
  LanesAt at() const { return {warp, op, LaneBit(lane)}; }
  // Up to eight bytes of an argument; 0 if there is no such.
  uint64_t Argument(size_t index, uint32_t offset = 0) const;
  void Return(uint64_t value) const;
  // These report a bad pointer. What is read is going to be printed, so undefined bytes are
  // reported too.
  uint64_t Read(Address address, uint32_t size) const;
  std::string ReadString(Address address, size_t limit = kLongestText) const;
  void Write(Address address, uint32_t size, uint64_t value) const;

  Warp& warp;
  const Op& op;
  const int lane;
};

template <void (*Function)(const LaneCall&)>
void ForEachLane(Warp& warp, const Op& op) {
  warp.made_progress = true;
  for (const int lane : Lanes(warp.active())) Function({warp, op, lane});
}

// 0 if the heap is full.
Address AllocateOnHeap(const LaneCall& call, uint64_t size);
void FreeOnHeap(const LaneCall& call, Address block);
// Null if the name is none of the device runtime's.
SystemCall FindDeviceRuntimeCall(std::string_view name);

void Printf(const LaneCall& call);
void AssertFail(const LaneCall& call);

}  // namespace cudacheck::engine
