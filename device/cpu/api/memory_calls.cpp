// Allocating, registering and freeing memory, and asking about pointers.
#include "device/cpu/api/api.h"
#include "device/cpu/runtime/card.h"

namespace cudacheck::cpu::cudart {
namespace {

cudaError_t AllocateRows(Runtime& runtime, Allocate& allocate) {
  constexpr unsigned kHostFlags =
      cudaHostAllocPortable | cudaHostAllocMapped | cudaHostAllocWriteCombined;
  if (allocate.result == nullptr || allocate.pitch_result == nullptr) return cudaErrorInvalidValue;
  uint64_t size = allocate.range.size;
  const uint64_t pitch = size == 0 ? 0 : RoundUp(allocate.layout.width, card::kPitchAlignment);
  if (allocate.pitch_result) {
    if (allocate.layout.width > card::kMemoryBytes) return cudaErrorMemoryAllocation;
    size = SaturatedMultiplyAdd(pitch, allocate.layout.rows);
  }
  std::optional<Address> base = 0;
  if (size != 0) {
    const unsigned flags = allocate.flags;
    const bool knows_flags = allocate.kind == MemoryKind::kManaged
                                 ? flags == cudaMemAttachGlobal || flags == cudaMemAttachHost
                                 : (flags & ~kHostFlags) == 0;
    if (!knows_flags) return cudaErrorInvalidValue;
    base = runtime.allocations.Allocate({.size = size,
                                         .kind = allocate.kind,
                                         .flags = flags,
                                         .device = CurrentDevice(),
                                         .is_reservation = allocate.is_reservation});
  }
  *allocate.result = PointerTo(base.value_or(0));
  if (!base) return cudaErrorMemoryAllocation;
  if (allocate.pitch_result) **allocate.pitch_result = pitch;
  allocate.ReadResults();
  return cudaSuccess;
}

cudaError_t Register(Runtime& runtime, Range range, unsigned flags) {
  constexpr unsigned kKnown = cudaHostRegisterPortable | cudaHostRegisterMapped |
                              cudaHostRegisterIoMemory | cudaHostRegisterReadOnly;
  if (range.begin == 0 || range.end() <= range.begin || (flags & ~kKnown) != 0) {
    return cudaErrorInvalidValue;
  }
  std::optional<engine::ObjectView> object = runtime.allocations.ObjectAt(range.begin);
  if (object && object->kind != MemoryKind::kRegistered) return cudaErrorInvalidValue;
  return runtime.allocations.Register(range, flags, CurrentDevice())
             ? cudaSuccess
             : cudaErrorHostMemoryAlreadyRegistered;
}

bool CanFree(Free::Family family, const Allocation& allocation) {
  if (family == Free::Family::kRegistered) return allocation.kind == MemoryKind::kRegistered;
  const bool on_host = IsPageLocked(allocation.kind) && allocation.owner == Owner::kContext;
  if (family == Free::Family::kHost) return on_host && allocation.kind == MemoryKind::kPinned;
  return !on_host && allocation.mapped;
}

cudaError_t HostGetDevicePointer(Runtime& runtime, void** alias, void* pointer, unsigned flags) {
  std::optional<engine::ObjectView> object = runtime.allocations.ObjectAt(AddressOf(pointer));
  if (flags != 0 || !object || !IsPageLocked(object->kind)) {
    return cudaErrorInvalidValue;
  }
  return Give(alias, pointer);
}

cudaError_t HostGetFlags(Runtime& runtime, unsigned* flags, void* pointer) {
  std::optional<engine::ObjectView> object = runtime.allocations.ObjectAt(AddressOf(pointer));
  if (!object || !IsPageLocked(object->kind)) return cudaErrorInvalidValue;
  return Give(flags,
              runtime.allocations.StartingAt(object->range.begin)->flags | cudaHostAllocMapped);
}

// It sets only the members that every toolkit has.
cudaError_t PointerGetAttributes(Runtime& runtime, cudaPointerAttributes* attributes,
                                 const void* pointer) {
  if (attributes == nullptr) return cudaErrorInvalidValue;
  std::optional<engine::ObjectView> object = runtime.allocations.ObjectAt(AddressOf(pointer));
  cudaMemoryType& type = attributes->type = cudaMemoryTypeUnregistered;
  if (object) type = IsPageLocked(object->kind) ? cudaMemoryTypeHost : cudaMemoryTypeDevice;
  if (object && object->kind == MemoryKind::kManaged) type = cudaMemoryTypeManaged;
  attributes->device =
      object ? runtime.allocations.DeviceOf(object->range.begin) : cudaInvalidDeviceId;
  attributes->devicePointer = object ? const_cast<void*>(pointer) : nullptr;
  attributes->hostPointer = type != cudaMemoryTypeDevice ? const_cast<void*>(pointer) : nullptr;
  return cudaSuccess;
}

cudaError_t MemGetInfo(Runtime& runtime, size_t* free, size_t* total) {
  if (free != nullptr) *free = runtime.allocations.FreeBytes(CurrentDevice());
  if (total != nullptr) *total = card::kMemoryBytes;
  return cudaSuccess;
}

cudaError_t GetSymbolAddress(Runtime& runtime, void** address, const void* symbol) {
  Range range;
  if (cudaError_t status = runtime.modules.FindVariable(symbol, CurrentDevice(), range))
    return status;
  return Give(address, PointerTo(range.begin));
}

cudaError_t GetSymbolSize(Runtime& runtime, size_t* size, const void* symbol) {
  Range range;
  if (cudaError_t status = runtime.modules.FindVariable(symbol, CurrentDevice(), range))
    return status;
  return Give(size, range.size);
}

}  // namespace

cudaError_t AwaitUsers(Runtime& runtime, Address base, const Allocation& allocation) {
  const DeviceSet users = runtime.allocations.UsersOf(allocation);
  const Range range{base, allocation.size};
  runtime.scheduler.AwaitEach([&](const Work& work) {
    const auto* copy = work.As<Copy>();
    const auto* fill = work.As<Fill>();
    return work.Involves(users) || (fill != nullptr && range.Contains(fill->destination.object)) ||
           (copy != nullptr &&
            (range.Contains(copy->source.object) || range.Contains(copy->destination.object)));
  });
  return runtime.Await({}, CurrentDevice());
}

cudaError_t Perform(Runtime& runtime, Operation& operation, Allocate& allocate) {
  if (allocate.array) return AllocateArray(runtime, operation, allocate);
  if (!operation.synchronous) return AllocateInStream(runtime, operation, allocate);
  // The runtime gives null for no bytes, but the driver does so only for pinned memory.
  if (operation.call.from_driver && allocate.range.size == 0 &&
      allocate.kind != MemoryKind::kPinned)
    return cudaErrorInvalidValue;
  return allocate.HasResult() ? AllocateRows(runtime, allocate)
                              : Register(runtime, allocate.range, allocate.flags);
}

cudaError_t Perform(Runtime& runtime, Operation& operation, const Free& free) {
  if (free.family == Free::Family::kArray) return FreeArray(runtime, free.pointer);
  if (!operation.synchronous) return FreeInStream(runtime, operation, free.pointer);
  const bool unregisters = free.family == Free::Family::kRegistered;
  if (free.pointer == 0) return unregisters ? cudaErrorInvalidValue : cudaSuccess;
  if (unregisters && !runtime.allocations.ObjectAt(free.pointer)) {
    return cudaErrorHostMemoryNotRegistered;
  }
  Allocation* allocation = runtime.allocations.StartingAt(free.pointer);
  if (allocation == nullptr || !CanFree(free.family, *allocation)) return cudaErrorInvalidValue;
  if (allocation->owner != Owner::kContext) {
    // Stream-ordered memory is freed without any wait, so it goes behind no other work.
    allocation->mapped = false;
    Frontier nothing;
    runtime.scheduler.Submit(nothing, {free});
    return cudaSuccess;
  }
  const cudaError_t status = AwaitUsers(runtime, free.pointer, *allocation);
  runtime.allocations.Free(free.pointer);
  return status;
}

std::vector<Row> MemoryCalls() {
  using enum Needs;
  return {
      CUDACHECK_QUERY(cudaHostGetDevicePointer, HostGetDevicePointer),
      CUDACHECK_QUERY(cudaHostGetFlags, HostGetFlags),
      CUDACHECK_QUERY(cudaPointerGetAttributes, PointerGetAttributes, kNothing),
      CUDACHECK_QUERY(cudaMemGetInfo, MemGetInfo),
      CUDACHECK_QUERY(cudaGetSymbolAddress, GetSymbolAddress),
      CUDACHECK_QUERY(cudaGetSymbolSize, GetSymbolSize),
  };
}

}  // namespace cudacheck::cpu::cudart
