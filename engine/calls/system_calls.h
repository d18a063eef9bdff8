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

// One lane's view of a call.
class LaneCall {
 public:
  LaneCall(Warp& warp, const Op& op, int lane) : warp(warp), op(op), lane(lane) {}

  LanesAt at() const { return {warp, op, LaneBit(lane)}; }
  // Up to eight bytes of an argument; 0 if there is no such.
  uint64_t Argument(size_t index, uint32_t offset = 0) const;
  void Return(uint64_t value) const;
  // A bad pointer is reported. Undefined bytes are too, if `printed`.
  uint64_t Read(Address address, uint32_t size, bool printed = false) const;
  std::string ReadString(Address address, size_t limit = 1 << 20) const;
  void Write(Address address, uint32_t size, uint64_t value) const;

  Warp& warp;
  const Op& op;
  const int lane;

 private:
  void ReportBadPointer(Address address, AccessKind kind) const;
};

template <void (*Function)(const LaneCall&)>
void ForEachLane(Warp& warp, const Op& op) {
  warp.made_progress = true;
  for (const int lane : Lanes(warp.active())) Function(LaneCall(warp, op, lane));
}

// 0 if the heap is full.
Address AllocateOnHeap(const LaneCall& call, uint64_t size);
void FreeOnHeap(const LaneCall& call, Address block);
// Null if the name is none of the device runtime's.
SystemCall FindDeviceRuntimeCall(std::string_view name);

void Printf(const LaneCall& call);
void AssertFail(const LaneCall& call);

}  // namespace cudacheck::engine
