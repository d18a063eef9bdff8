// The runtime's calls that allocate, register and free.
#include <array>

#include "preload/hooks/checked_calls.h"

namespace cudacheck {
namespace {

using Family = FreeEvent::Family;

cudaError_t Malloc3D(HookedCall& call, cudaPitchedPtr* result, cudaExtent extent) {
  if (result == nullptr) return call.Forward(result, extent);
  return CheckedAllocation(call,
                           {&result->ptr, MemoryKind::kDevice, extent.width,
                            extent.height * extent.depth, &result->pitch},
                           [&] { return call.Forward(result, extent); });
}

template <Family kFamily>
cudaError_t Free(HookedCall& call, void* pointer) {
  return CheckedFree(call, kFamily, pointer, [&] { return call.Forward(pointer); });
}

cudaError_t FreeAsync(HookedCall& call, void* pointer, cudaStream_t stream) {
  const auto forward = [&] { return call.Forward(pointer, stream); };
  if (!call.device().IsCapturing(stream))
    return CheckedFree(call, Family::kDevice, pointer, forward);
  call.analyzer().Forget(AddressOf(pointer));
  return forward();
}

cudaError_t DeviceReset(HookedCall& call) {
  const int device = call.device().CurrentOrdinal();
  const cudaError_t status = call.Forward();
  if (status == cudaSuccess || status == cudaErrorCudartUnloading)
    call.analyzer().OnReset(call.Site(), device);
  return status;
}

}  // namespace

std::span<const HookRow> AllocationHooks() {
  static const std::array rows{
      Row<Allocate<MemoryKind::kDevice>>("cudaMalloc"),
      Row<Allocate<MemoryKind::kManaged, unsigned>>("cudaMallocManaged"),
      Row<Allocate<MemoryKind::kPinned>>("cudaMallocHost"),
      Row<Allocate<MemoryKind::kPinned, unsigned>>("cudaHostAlloc"),
      Row<AllocatePitch<>>("cudaMallocPitch"),
      Row<Malloc3D>("cudaMalloc3D"),
      Row<AllocateAsync<>>("cudaMallocAsync"),
      Row<AllocateAsync<cudaMemPool_t>>("cudaMallocFromPoolAsync"),
      Row<Free<Family::kDevice>>("cudaFree"),
      Row<Free<Family::kHost>>("cudaFreeHost"),
      Row<FreeAsync>("cudaFreeAsync"),
      Row<HostRegister>("cudaHostRegister"),
      Row<HostUnregister>("cudaHostUnregister"),
      Row<HostGetDevicePointer>("cudaHostGetDevicePointer", kProbe),
      Row<DeviceReset>("cudaDeviceReset"),
      Row<DeviceReset>("cudaThreadExit"),
  };
  return rows;
}

}  // namespace cudacheck
