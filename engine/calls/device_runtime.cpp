#include "engine/calls/device_runtime.h"

#include <algorithm>

#include "engine/calls/system_calls.h"
#include "engine/program.h"
#include "engine/run/block.h"
#include "engine/run/launch_state.h"

namespace cudacheck::engine {
namespace {

// The values of cudaError_t and cudaStreamTailLaunch.
enum Status : uint32_t {
  kSuccess = 0,
  kInvalidValue = 1,
  kMemoryAllocation = 2,
  kInvalidConfiguration = 9,
  kInvalidDeviceFunction = 98
};
constexpr uint64_t kTailStream = 3;

Services& ServicesOf(const LaneCall& call) { return call.warp.launch->services; }
uint32_t& LastError(const LaneCall& call) { return call.warp.last_errors[call.lane]; }

void Finish(const LaneCall& call, Status status) {
  if (status != kSuccess) LastError(call) = status;
  call.Return(status);
}

uint64_t BufferBytes(const ChildWork& child) { return child.kernel->parameter_bytes + 8; }

bool IsPossible(const Launch& launch, const KernelFacts& facts) {
  const LaunchLimits limits;
  const auto within = [](Dim3 size, Dim3 most) {
    return size.x - 1 < most.x && size.y - 1 < most.y && size.z - 1 < most.z;
  };
  return within(launch.grid, limits.grid) && within(launch.block, limits.block) &&
         launch.block.Volume() <= facts.max_threads &&
         launch.dynamic_shared_bytes + facts.static_shared_bytes <= limits.dynamic_shared_bytes;
}

void GetParameterBuffer(const LaneCall& call) {
  LaunchState& parent = *call.warp.launch;
  const auto size = [&](size_t index) {
    return Dim3{uint32_t(call.Argument(index)), uint32_t(call.Argument(index, 4)),
                uint32_t(call.Argument(index, 8))};
  };
  call.Return(0);
  const LinkedKernel* kernel = parent.code.program->KernelAt(call.Argument(0));
  if (kernel == nullptr) return void(LastError(call) = kInvalidDeviceFunction);
  const KernelFacts& facts = kernel->facts();
  const Launch child{facts.info.name, size(1), size(2), call.Argument(3), parent.config.stack};
  if (!IsPossible(child, facts)) {
    LastError(call) = kInvalidConfiguration;
    parent.faults.Note(call.warp, call.op, LaneBit(call.lane), FaultKind::kChildLaunch,
                       [&](FaultRecord& record) {
                         record.fault = BadChildLaunch{{}, child};
                       });
    return;
  }
  call.Return(ServicesOf(call).device_runtime.Prepare(parent.memory, {&kernel->code(), child}));
}

void LaunchDevice(const LaneCall& call) {
  const bool known =
      ServicesOf(call).device_runtime.Launch(call, call.Argument(0), call.Argument(1));
  Finish(call, known ? kSuccess : kInvalidValue);
}

// Reports the first byte that lies outside.
bool IsDeviceRange(const LaneCall& call, Range range, AccessKind kind) {
  const auto object = ServicesOf(call).memory.Find(range.begin);
  if (range.size == 0 ||
      (object && !object->freed && range.size <= object->range.end() - range.begin)) {
    return true;
  }
  const Address outside = object && !object->freed ? object->range.end() : range.begin;
  call.warp.launch->faults.Note(
      call.warp, call.op, LaneBit(call.lane), FaultKind::kAccess, [&](FaultRecord& record) {
        record.fault = BadAccess{
            .kind = kind, .address = outside, .size = 1, .origin = {.value = range.begin}};
      });
  return false;
}

template <bool kCopies>
void Transfer(const LaneCall& call) {
  const Address to = call.Argument(0), from = call.Argument(1);
  const uint64_t size = call.Argument(2);
  if (!IsDeviceRange(call, {to, size}, AccessKind::kWrite) ||
      (kCopies && !IsDeviceRange(call, {from, size}, AccessKind::kRead))) {
    return Finish(call, kInvalidValue);
  }
  DeviceMemory& memory = ServicesOf(call).memory;
  const auto transfer = [&memory, to, from, size] {
    const auto is_live = [&](Address address) {
      return !memory.Find(address).value_or(ObjectView{.freed = true}).freed;
    };
    if (!is_live(to) || (kCopies && !is_live(from))) return;
    kCopies ? memory.Copy(to, from, size) : memory.Set(to, from, size);
  };
  ServicesOf(call).device_runtime.Enqueue(call, {.transfer = transfer},
                                          call.Argument(kCopies ? 4 : 3));
  Finish(call, kSuccess);
}

void CudaMalloc(const LaneCall& call) {
  const Address block = ServicesOf(call).heap.Allocate(call, call.Argument(1));
  call.Write(call.Argument(0), 8, block);
  Finish(call, block != 0 || call.Argument(1) == 0 ? kSuccess : kMemoryAllocation);
}

void CudaFree(const LaneCall& call) {
  ServicesOf(call).heap.Free(call, call.Argument(0));
  Finish(call, kSuccess);
}

void Succeed(const LaneCall& call) { Finish(call, kSuccess); }

template <uint32_t kSize, uint64_t kValue>
void Give(const LaneCall& call) {
  call.Write(call.Argument(0), kSize, kValue);
  Finish(call, kSuccess);
}

void GetLastError(const LaneCall& call) { call.Return(std::exchange(LastError(call), kSuccess)); }
void PeekAtLastError(const LaneCall& call) { call.Return(LastError(call)); }

template <bool kName>
void DescribeError(const LaneCall& call) {
  static constexpr std::tuple<Status, std::string_view, std::string_view> kErrors[] = {
      {kSuccess, "cudaSuccess", "no error"},
      {kInvalidValue, "cudaErrorInvalidValue", "invalid argument"},
      {kMemoryAllocation, "cudaErrorMemoryAllocation", "out of memory"},
      {kInvalidConfiguration, "cudaErrorInvalidConfiguration", "invalid configuration argument"},
      {kInvalidDeviceFunction, "cudaErrorInvalidDeviceFunction", "invalid device function"},
  };
  std::string_view text = "unrecognized error code";
  for (const auto& [status, name, description] : kErrors) {
    if (status == call.Argument(0)) text = kName ? name : description;
  }
  call.Return(ServicesOf(call).device_runtime.Intern(ServicesOf(call).memory, text));
}

}  // namespace

SystemCall FindDeviceRuntimeCall(std::string_view name) {
  // One queue orders all streams and events, so their handles need not differ.
  constexpr uint64_t kHandle = 0x100;
  static constexpr std::pair<std::string_view, SystemCall> kCalls[] = {
      {"GetParameterBufferV2", ForEachLane<GetParameterBuffer>},
      {"LaunchDeviceV2", ForEachLane<LaunchDevice>},
      {"MemcpyAsync", ForEachLane<Transfer<true>>},
      {"MemsetAsync", ForEachLane<Transfer<false>>},
      {"Malloc", ForEachLane<CudaMalloc>},
      {"Free", ForEachLane<CudaFree>},
      {"StreamCreateWithFlags", ForEachLane<Give<8, kHandle>>},
      {"EventCreateWithFlags", ForEachLane<Give<8, kHandle>>},
      {"StreamDestroy", ForEachLane<Succeed>},
      {"StreamWaitEvent", ForEachLane<Succeed>},
      {"EventRecord", ForEachLane<Succeed>},
      {"EventRecordWithFlags", ForEachLane<Succeed>},
      {"EventDestroy", ForEachLane<Succeed>},
      {"GetDevice", ForEachLane<Give<4, 0>>},
      {"GetDeviceCount", ForEachLane<Give<4, 1>>},
      {"GetLastError", ForEachLane<GetLastError>},
      {"PeekAtLastError", ForEachLane<PeekAtLastError>},
      {"GetErrorName", ForEachLane<DescribeError<true>>},
      {"GetErrorString", ForEachLane<DescribeError<false>>},
  };
  if (name.ends_with("_ptsz")) name.remove_suffix(5);
  for (const std::string_view prefix : {"__cudaCDP2", "cuda"}) {
    for (const auto& [known, call] : kCalls) {
      if (name.starts_with(prefix) && name.substr(prefix.size()) == known) return call;
    }
  }
  return nullptr;
}

Address DeviceRuntime::Prepare(DeviceMemory& memory, ChildWork child) {
  const std::lock_guard lock(mutex_);
  const auto spare = spare_buffers_.extract(BufferBytes(child));
  const Address buffer =
      spare ? spare.mapped()
            : memory.Allocate(BufferBytes(child), MemoryKind::kGlobalVariable).value_or(0);
  if (buffer != 0) prepared_[buffer] = std::move(child);
  return buffer;
}

bool DeviceRuntime::Launch(const LaneCall& call, Address buffer, uint64_t stream) {
  std::unique_lock lock(mutex_);
  auto prepared = prepared_.extract(buffer);
  if (!prepared) return false;
  ChildWork& child = prepared.mapped();
  Object& object = *ServicesOf(call).memory.ExtentOf(buffer)->object;
  child.parameters.assign(object.data, object.data + child.kernel->parameter_bytes);
  object.race_chunks.Release();  // its next user has nothing to do with this one
  spare_buffers_.emplace(BufferBytes(child), buffer);
  lock.unlock();
  Enqueue(call, std::move(child), stream);
  return true;
}

void DeviceRuntime::Enqueue(const LaneCall& call, ChildWork work, uint64_t stream) {
  work.is_tail = stream == kTailStream;
  work.parent_block = call.warp.block->index();
  const std::lock_guard lock(mutex_);
  children_.push_back(std::move(work));
}

Address DeviceRuntime::Intern(DeviceMemory& memory, std::string_view text) {
  const std::lock_guard lock(mutex_);
  Address& copy = texts_[text];
  if (copy != 0) return copy;
  copy = memory.Allocate(text.size() + 1, MemoryKind::kGlobalVariable).value_or(0);
  if (copy != 0) memory.Copy(copy, reinterpret_cast<Address>(text.data()), text.size());
  return copy;
}

std::vector<ChildWork> DeviceRuntime::TakeChildren() {
  std::ranges::stable_sort(children_, {}, [](const ChildWork& child) {
    return std::pair(child.is_tail, child.parent_block);
  });
  return std::exchange(children_, {});
}

void DeviceRuntime::Finish(DeviceMemory& memory) {
  for (const auto& [buffer, child] : prepared_) memory.Free(buffer);
  prepared_.clear();
}

}  // namespace cudacheck::engine
