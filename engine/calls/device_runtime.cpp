// The runtime API inside kernels (dynamic parallelism).
#include <algorithm>

#include "engine/calls/system_calls.h"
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
  kLaunchPendingCountExceeded = 69,
  kInvalidDeviceFunction = 98,
  kInvalidDevice = 101,
};
constexpr uint64_t kTailStream = 3;

Services& ServicesOf(const LaneCall& call) { return call.warp.launch->services; }
uint32_t& LastError(const LaneCall& call) { return call.warp.runtime_states[call.lane].last_error; }

void Finish(const LaneCall& call, Status status) {
  if (status != kSuccess) LastError(call) = status;
  call.Return(status);
}

bool IsPossible(const Launch& launch, const KernelFacts& facts) {
  LaunchLimits limits{.kernel_threads_per_block = facts.max_threads, .shape = facts.info.shape};
  limits.dynamic_shared_bytes -= std::min(limits.dynamic_shared_bytes, facts.static_shared_bytes);
  return FirstBrokenLimit(launch, limits) == BrokenLimit::kNone;
}

// A child is pending until it has finished. Here none starts before its parent ends, but on a GPU
// they usually do, so counting them all would refuse too many. Therefore each wave (as many blocks
// as a GPU runs at a time) has its own count, and a thread that tries again is let through.
bool FindsRoom(const LaneCall& call) {
  const LaunchState& parent = *call.warp.launch;
  if (std::exchange(call.warp.runtime_states[call.lane].found_no_room, false)) return true;
  const uint64_t wave = call.warp.block->index() / parent.resident_blocks;
  if (ServicesOf(call).children.CountLaunch(wave) <= parent.limits.pending_launches) return true;
  call.warp.runtime_states[call.lane].found_no_room = true;
  return false;
}

void GetParameterBuffer(const LaneCall& call) {
  LaunchState& parent = *call.warp.launch;
  const auto size = [&](size_t index) {
    return Dim3{uint32_t(call.Argument(index)), uint32_t(call.Argument(index, 4)),
                uint32_t(call.Argument(index, 8))};
  };
  call.Return(0);
  const Kernel* kernel = parent.code.program->KernelAt(call.Argument(0));
  if (kernel == nullptr) return void(LastError(call) = kInvalidDeviceFunction);
  const KernelFacts& facts = kernel->facts();
  const Launch child{.kernel = facts.info.name,
                     .grid = size(1),
                     .block = size(2),
                     .dynamic_shared_bytes = call.Argument(3),
                     .stack = parent.config.stack,
                     .id = parent.config.id,
                     .device = parent.config.device};
  const auto refuse = [&](Status status, std::optional<uint64_t> pending_limit) {
    LastError(call) = status;
    parent.faults.Note(call.at(), FaultKind::kChildLaunch,
                       BadChildLaunch{{}, child, pending_limit});
  };
  if (!IsPossible(child, facts)) return refuse(kInvalidConfiguration, std::nullopt);
  if (!FindsRoom(call)) return refuse(kLaunchPendingCountExceeded, parent.limits.pending_launches);
  call.Return(ServicesOf(call).children.Prepare({&kernel->code(), child}));
}

void Enqueue(const LaneCall& call, ChildWork work, uint64_t stream) {
  work.is_tail = stream == kTailStream;
  work.parent_block = call.warp.block->index();
  ServicesOf(call).children.Enqueue(std::move(work));
  Finish(call, kSuccess);
}

void LaunchDevice(const LaneCall& call) {
  std::optional<ChildWork> child = ServicesOf(call).children.Collect(call.Argument(0));
  if (!child) return Finish(call, kInvalidValue);
  Enqueue(call, std::move(*child), call.Argument(1));
}

// Whether the range lies in one live object. If not, its first byte that is outside is reported.
bool IsDeviceRange(const LaneCall& call, Range range, AccessKind kind) {
  const auto object = ServicesOf(call).memory.Find(range.begin);
  if (range.size == 0 ||
      (object && !object->freed && range.size <= object->range.end() - range.begin)) {
    return true;
  }
  const Address outside = object && !object->freed ? object->range.end() : range.begin;
  call.warp.launch->faults.Note(
      call.at(), FaultKind::kAccess,
      BadAccess{.kind = kind, .address = outside, .size = 1, .origin = {.value = range.begin}});
  return false;
}

enum class TransferKind : uint8_t { kCopy, kFill };

template <TransferKind kKind>
void Transfer(const LaneCall& call) {
  constexpr bool kCopies = kKind == TransferKind::kCopy;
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
  Enqueue(call, {.transfer = transfer}, call.Argument(kCopies ? 4 : 3));
}

void CudaMalloc(const LaneCall& call) {
  const Address block = AllocateOnHeap(call, call.Argument(1));
  call.Write(call.Argument(0), 8, block);
  Finish(call, block != 0 || call.Argument(1) == 0 ? kSuccess : kMemoryAllocation);
}

void CudaFree(const LaneCall& call) {
  FreeOnHeap(call, call.Argument(0));
  Finish(call, kSuccess);
}

// Null if the engine was not told of one, which is then reported.
const CardModel* CardOf(const LaneCall& call) {
  static const auto* const gap =
      new Gap{"a kernel asks about a device that is not described", std::string(kRunOnGpu)};
  const CardModel* card = call.warp.launch->settings.card;
  if (card == nullptr) call.warp.launch->faults.Unsupported(call.at(), *gap);
  return card;
}

void GetAttribute(const LaneCall& call) {
  const CardModel* card = CardOf(call);
  if (card == nullptr) return;
  const int device = int(call.Argument(2));
  if (device < 0 || device >= call.warp.launch->settings.devices)
    return Finish(call, kInvalidDevice);
  const std::optional<int> value = card->attribute(int(call.Argument(1)), device);
  if (value) call.Write(call.Argument(0), 4, *value);
  Finish(call, value ? kSuccess : kInvalidValue);
}

void GetActiveBlocks(const LaneCall& call) {
  const CardModel* card = CardOf(call);
  if (card == nullptr) return;
  const Kernel* kernel = call.warp.launch->code.program->KernelAt(call.Argument(1));
  if (kernel == nullptr) return Finish(call, kInvalidDeviceFunction);
  const auto threads = int32_t(call.Argument(2));
  if (threads <= 0) return Finish(call, kInvalidValue);
  const KernelFacts& facts = kernel->facts();
  const uint64_t shared_bytes = facts.static_shared_bytes + call.Argument(3);
  call.Write(
      call.Argument(0), 4,
      uint32_t(threads) <= facts.max_threads ? card->resident_blocks(threads, shared_bytes) : 0);
  Finish(call, kSuccess);
}

void Succeed(const LaneCall& call) { Finish(call, kSuccess); }

template <uint32_t kSize, uint64_t kValue>
void Give(const LaneCall& call) {
  call.Write(call.Argument(0), kSize, kValue);
  Finish(call, kSuccess);
}

void GetDevice(const LaneCall& call) {
  call.Write(call.Argument(0), 4, call.warp.launch->config.device);
  Finish(call, kSuccess);
}

void GetDeviceCount(const LaneCall& call) {
  call.Write(call.Argument(0), 4, call.warp.launch->settings.devices);
  Finish(call, kSuccess);
}

void GetLastError(const LaneCall& call) { call.Return(std::exchange(LastError(call), kSuccess)); }
void PeekAtLastError(const LaneCall& call) { call.Return(LastError(call)); }

struct ErrorText {
  Status status;
  std::string_view name, description;
};

template <std::string_view ErrorText::*kText>
void DescribeError(const LaneCall& call) {
  static constexpr ErrorText kErrors[] = {
      {kSuccess, "cudaSuccess", "no error"},
      {kInvalidValue, "cudaErrorInvalidValue", "invalid argument"},
      {kMemoryAllocation, "cudaErrorMemoryAllocation", "out of memory"},
      {kInvalidConfiguration, "cudaErrorInvalidConfiguration", "invalid configuration argument"},
      {kLaunchPendingCountExceeded, "cudaErrorLaunchPendingCountExceeded",
       "launch failed because launch would exceed cudaLimitDevRuntimePendingLaunchCount"},
      {kInvalidDeviceFunction, "cudaErrorInvalidDeviceFunction", "invalid device function"},
      {kInvalidDevice, "cudaErrorInvalidDevice", "invalid device ordinal"},
  };
  const auto* error = std::ranges::find(kErrors, call.Argument(0), &ErrorText::status);
  call.Return(ServicesOf(call).children.Intern(
      error != std::end(kErrors) ? error->*kText : "unrecognized error code"));
}

}  // namespace

SystemCall FindDeviceRuntimeCall(std::string_view name) {
  // One queue orders all streams and events, so their handles need not differ.
  constexpr uint64_t kHandle = 0x100;
  static constexpr std::pair<std::string_view, SystemCall> kCalls[] = {
      {"GetParameterBufferV2", ForEachLane<GetParameterBuffer>},
      {"LaunchDeviceV2", ForEachLane<LaunchDevice>},
      {"MemcpyAsync", ForEachLane<Transfer<TransferKind::kCopy>>},
      {"MemsetAsync", ForEachLane<Transfer<TransferKind::kFill>>},
      {"Malloc", ForEachLane<CudaMalloc>},
      {"Free", ForEachLane<CudaFree>},
      {"StreamCreateWithFlags", ForEachLane<Give<8, kHandle>>},
      {"EventCreateWithFlags", ForEachLane<Give<8, kHandle>>},
      {"StreamDestroy", ForEachLane<Succeed>},
      {"StreamWaitEvent", ForEachLane<Succeed>},
      {"EventRecord", ForEachLane<Succeed>},
      {"EventRecordWithFlags", ForEachLane<Succeed>},
      {"EventDestroy", ForEachLane<Succeed>},
      {"GetDevice", ForEachLane<GetDevice>},
      {"GetDeviceCount", ForEachLane<GetDeviceCount>},
      {"DeviceGetAttribute", ForEachLane<GetAttribute>},
      {"OccupancyMaxActiveBlocksPerMultiprocessor", ForEachLane<GetActiveBlocks>},
      {"OccupancyMaxActiveBlocksPerMultiprocessorWithFlags", ForEachLane<GetActiveBlocks>},
      {"GetLastError", ForEachLane<GetLastError>},
      {"PeekAtLastError", ForEachLane<PeekAtLastError>},
      {"GetErrorName", ForEachLane<DescribeError<&ErrorText::name>>},
      {"GetErrorString", ForEachLane<DescribeError<&ErrorText::description>>},
  };
  if (name.ends_with("_ptsz")) name.remove_suffix(5);
  for (const std::string_view prefix : {"__cudaCDP2", "cuda"}) {
    for (const auto& [known, call] : kCalls) {
      if (name.starts_with(prefix) && name.substr(prefix.size()) == known) return call;
    }
  }
  return nullptr;
}

}  // namespace cudacheck::engine
