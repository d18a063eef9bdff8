#include "engine/calls/system_calls.h"

#include <bit>

#include "engine/checks/bounds.h"
#include "engine/code/addresses.h"
#include "engine/run/launch_state.h"
#include "engine/run/undefined_accesses.h"
#include "engine/run/undefined_values.h"

namespace cudacheck::engine {
namespace {

void Malloc(const LaneCall& call) { call.Return(AllocateOnHeap(call, call.Argument(0))); }
void AlignedMalloc(const LaneCall& call) {
  constexpr uint64_t kBlockAlignment = 4096;  // every block starts a page
  const uint64_t alignment = call.Argument(1);
  if (!std::has_single_bit(alignment)) return call.Return(0);
  if (alignment <= kBlockAlignment) return Malloc(call);
  static const auto* const gap =
      new Gap{"the CPU device cannot align a kernel's allocation to more than 4096 bytes",
              std::string(kRunOnGpu)};
  call.warp.launch->faults.Unsupported(call.at(), *gap);
}
void Free(const LaneCall& call) { FreeOnHeap(call, call.Argument(0)); }

void ReportBadPointer(const LaneCall& call, Address address, AccessKind kind) {
  LaunchState& launch = *call.warp.launch;
  const bool fatal = launch.memory.ExtentOf(address) == nullptr;
  launch.faults.Note(call.at(), fatal ? FaultKind::kFatal : FaultKind::kAccess,
                     BadAccess{.kind = kind, .address = address, .size = 1, .unmapped = fatal});
}

}  // namespace

Address AllocateOnHeap(const LaneCall& call, uint64_t size) {
  LaunchState& launch = *call.warp.launch;
  const Address block = launch.heap.Allocate(size, launch.limits.heap_bytes);
  if (block == 0) return 0;
  launch.services.observer.OnHeapAllocation(launch.faults.SiteOf(call.warp, call.op, call.lane),
                                            {block, size});
  return block;
}

void FreeOnHeap(const LaneCall& call, Address block) {
  if (block == 0) return;
  LaunchState& launch = *call.warp.launch;
  launch.services.observer.OnHeapFree({launch.faults.SiteOf(call.warp, call.op, call.lane), block});
  launch.heap.Free(block);
  launch.heap.PassSafePoint();
}

SystemCall FindSystemCall(std::string_view name) {
  static constexpr std::pair<std::string_view, SystemCall> kCalls[] = {
      {"vprintf", ForEachLane<Printf>},
      {"__assertfail", ForEachLane<AssertFail>},
      {"malloc", ForEachLane<Malloc>},
      {"__cuda_syscall_aligned_malloc", ForEachLane<AlignedMalloc>},
      {"free", ForEachLane<Free>},
  };
  for (const auto& [known, call] : kCalls) {
    if (name == known) return call;
  }
  return FindDeviceRuntimeCall(name);
}

uint64_t LaneCall::Argument(size_t index, uint32_t offset) const {
  if (index >= op.call->arguments.size()) return 0;
  const FrameRange argument = op.call->arguments[index];
  return warp.local.Read(lane, warp.activation()->local_base + argument.offset + offset,
                         argument.size == 8 ? 8 : 4);
}

void LaneCall::Return(uint64_t value) const {
  for (const FrameRange result : op.call->results) {
    const uint32_t offset = warp.activation()->local_base + result.offset;
    warp.local.Write(lane, offset, 8, value);
    SetUndefinedInLocal(warp, lane, offset, 8, {});
  }
}

uint64_t LaneCall::Read(Address address, uint32_t size) const {
  uint64_t value = 0;
  for (uint32_t i = 0; i < size; ++i) {
    const std::optional<PeekedByte> byte = Peek(warp, lane, address + i);
    if (!byte) {
      ReportBadPointer(*this, address + i, AccessKind::kRead);
      return 0;
    }
    Taint taint = byte->taint;
    const uint64_t offset = address + i - kLocalWindow;
    if (byte->object == nullptr && warp.local.ZeroUnwritten(lane, offset, 1) != 0)
      taint = TaintOfUnwrittenLocal(warp, op, lane, offset);
    if (taint) NoteUndefinedUse(at(), UndefinedUse::Kind::kPrint, taint);
    value |= uint64_t(*byte->place) << 8 * i;
  }
  return value;
}

std::string LaneCall::ReadString(Address address, size_t limit) const {
  std::string text;
  while (text.size() < limit) {
    const char next = char(Read(address + text.size(), 1));
    if (next == 0) break;
    text += next;
  }
  return text;
}

void LaneCall::Write(Address address, uint32_t size, uint64_t value) const {
  for (uint32_t i = 0; i < size; ++i) {
    const std::optional<PeekedByte> byte = Peek(warp, lane, address + i);
    if (!byte) return ReportBadPointer(*this, address + i, AccessKind::kWrite);
    *byte->place = std::byte(value >> 8 * i);
    if (byte->object != nullptr) {
      byte->object->Define(byte->place - byte->object->data, 1);
    } else {
      warp.local.Write(lane, uint32_t(address + i), 1, value >> 8 * i);
      SetUndefinedInLocal(warp, lane, uint32_t(address + i), 1, {});
    }
  }
}

}  // namespace cudacheck::engine
