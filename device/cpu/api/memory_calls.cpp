// Allocating, registering and freeing memory, and asking about pointers.
#include "device/cpu/api/api.h"
#include "device/cpu/runtime/card.h"

namespace cudacheck::cpu::cudart {
namespace {

cudaError_t Allocate(Runtime& runtime, void** pointer, const Allocation& allocation) {
  if (pointer == nullptr) return cudaErrorInvalidValue;
  if (allocation.size == 0) return Give(pointer, nullptr);
  runtime.scheduler.AwaitEngine();
  std::optional<Address> base = runtime.allocations.Allocate(allocation);
  *pointer = PointerTo(base.value_or(0));
  return base ? cudaSuccess : cudaErrorMemoryAllocation;
}

cudaError_t Malloc(Runtime& runtime, void** pointer, size_t size) {
  return Allocate(runtime, pointer, {size, MemoryKind::kDevice});
}

cudaError_t MallocPitch(Runtime& runtime, void** pointer, size_t* pitch, size_t width,
                        size_t height) {
  if (pointer == nullptr || pitch == nullptr) return cudaErrorInvalidValue;
  if (width > card::kMemoryBytes) return cudaErrorMemoryAllocation;
  size_t row = (width + card::kPitchAlignment - 1) / card::kPitchAlignment * card::kPitchAlignment;
  size_t size = 0;
  if (__builtin_mul_overflow(row, height, &size)) return cudaErrorMemoryAllocation;
  if (cudaError_t status = Malloc(runtime, pointer, size)) return status;
  return Give(pitch, size == 0 ? 0 : row);
}

cudaError_t Malloc3D(Runtime& runtime, cudaPitchedPtr* result, cudaExtent extent) {
  if (result == nullptr) return cudaErrorInvalidValue;
  size_t rows = 0;
  if (__builtin_mul_overflow(extent.height, extent.depth, &rows)) return cudaErrorMemoryAllocation;
  result->xsize = extent.width;
  result->ysize = extent.height;
  return MallocPitch(runtime, &result->ptr, &result->pitch, extent.width, rows);
}

cudaError_t MallocManaged(Runtime& runtime, void** pointer, size_t size, unsigned flags) {
  if (size != 0 && flags != cudaMemAttachGlobal && flags != cudaMemAttachHost) {
    return cudaErrorInvalidValue;
  }
  return Allocate(runtime, pointer, {size, MemoryKind::kManaged});
}

cudaError_t HostAlloc(Runtime& runtime, void** pointer, size_t size, unsigned flags) {
  constexpr unsigned kKnown =
      cudaHostAllocPortable | cudaHostAllocMapped | cudaHostAllocWriteCombined;
  if (size != 0 && (flags & ~kKnown) != 0) return cudaErrorInvalidValue;
  return Allocate(runtime, pointer, {size, MemoryKind::kPinned, flags});
}

cudaError_t MallocHost(Runtime& runtime, void** pointer, size_t size) {
  return HostAlloc(runtime, pointer, size, cudaHostAllocDefault);
}

// Freeing waits for the whole device.
template <MemoryKind... kKinds>
cudaError_t Free(Runtime& runtime, void* pointer) {
  if (pointer == nullptr) return cudaSuccess;
  const Allocation* allocation = runtime.allocations.StartingAt(AddressOf(pointer));
  if (allocation == nullptr || ((allocation->kind != kKinds) && ...)) return cudaErrorInvalidValue;
  cudaError_t status = runtime.AwaitDevice();
  runtime.scheduler.AwaitEngine();
  runtime.allocations.Free(AddressOf(pointer));
  return status;
}

cudaError_t HostRegister(Runtime& runtime, void* pointer, size_t size, unsigned flags) {
  constexpr unsigned kKnown = cudaHostRegisterPortable | cudaHostRegisterMapped |
                              cudaHostRegisterIoMemory | cudaHostRegisterReadOnly;
  Range range{AddressOf(pointer), size};
  if (pointer == nullptr || range.end() <= range.begin || (flags & ~kKnown) != 0) {
    return cudaErrorInvalidValue;
  }
  runtime.scheduler.AwaitEngine();
  std::optional<engine::ObjectView> object = runtime.allocations.ObjectAt(range.begin);
  if (object && object->kind != MemoryKind::kRegistered) return cudaErrorInvalidValue;
  return runtime.allocations.Register(range, flags) ? cudaSuccess
                                                    : cudaErrorHostMemoryAlreadyRegistered;
}

cudaError_t HostUnregister(Runtime& runtime, void* pointer) {
  if (pointer == nullptr) return cudaErrorInvalidValue;
  if (!runtime.allocations.ObjectAt(AddressOf(pointer))) return cudaErrorHostMemoryNotRegistered;
  return Free<MemoryKind::kRegistered>(runtime, pointer);
}

bool IsPageLocked(MemoryKind kind) {
  return kind == MemoryKind::kPinned || kind == MemoryKind::kRegistered;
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

// The part of cudaPointerAttributes that every toolkit has.
struct PointerAttributes {
  cudaMemoryType type;
  int device;
  const void* device_pointer;
  const void* host_pointer;
};

cudaError_t PointerGetAttributes(Runtime& runtime, PointerAttributes* attributes,
                                 const void* pointer) {
  std::optional<engine::ObjectView> object = runtime.allocations.ObjectAt(AddressOf(pointer));
  PointerAttributes result{cudaMemoryTypeDevice, 0, pointer, pointer};
  if (!object) {
    result = {cudaMemoryTypeUnregistered, cudaInvalidDeviceId, nullptr, pointer};
  } else if (object->kind == MemoryKind::kManaged) {
    result.type = cudaMemoryTypeManaged;
  } else if (IsPageLocked(object->kind)) {
    result.type = cudaMemoryTypeHost;
  } else {
    result.host_pointer = nullptr;
  }
  return Give(attributes, result);
}

cudaError_t MemGetInfo(Runtime& runtime, size_t* free, size_t* total) {
  if (free != nullptr) *free = runtime.allocations.FreeBytes();
  if (total != nullptr) *total = card::kMemoryBytes;
  return cudaSuccess;
}

cudaError_t GetSymbolAddress(Runtime& runtime, void** address, const void* symbol) {
  Range range;
  if (cudaError_t status = runtime.modules.FindVariable(symbol, range)) return status;
  return Give(address, PointerTo(range.begin));
}

cudaError_t GetSymbolSize(Runtime& runtime, size_t* size, const void* symbol) {
  Range range;
  if (cudaError_t status = runtime.modules.FindVariable(symbol, range)) return status;
  return Give(size, range.size);
}

}  // namespace

std::vector<ApiRow> MemoryCalls() {
  using enum Needs;
  return {
      Row<Malloc, kNoCapture>("cudaMalloc"),
      Row<MallocPitch, kNoCapture>("cudaMallocPitch"),
      Row<Malloc3D, kNoCapture>("cudaMalloc3D"),
      Row<MallocManaged, kNoCapture>("cudaMallocManaged"),
      Row<HostAlloc, kNoCapture>("cudaHostAlloc"),
      Row<MallocHost, kNoCapture>("cudaMallocHost"),
      Row<Free<MemoryKind::kDevice, MemoryKind::kManaged>, kNoCapture>("cudaFree"),
      Row<Free<MemoryKind::kPinned>, kNoCapture>("cudaFreeHost"),
      Row<HostRegister, kNoCapture>("cudaHostRegister"),
      Row<HostUnregister, kNoCapture>("cudaHostUnregister"),
      Row<HostGetDevicePointer>("cudaHostGetDevicePointer"),
      Row<HostGetFlags>("cudaHostGetFlags"),
      Row<PointerGetAttributes, kNothing>("cudaPointerGetAttributes"),
      Row<MemGetInfo>("cudaMemGetInfo"),
      Row<GetSymbolAddress>("cudaGetSymbolAddress"),
      Row<GetSymbolSize>("cudaGetSymbolSize"),
  };
}

}  // namespace cudacheck::cpu::cudart
