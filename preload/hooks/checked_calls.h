// The steps that the runtime's and the driver's hooks share. `forward` carries the call out.
#pragma once

#include "absl/functional/function_ref.h"
#include "preload/hooked_call.h"

namespace cudacheck {

using Forwarder = absl::FunctionRef<cudaError_t()>;

struct AllocationRequest {
  void** result = nullptr;
  MemoryKind kind = MemoryKind::kDevice;
  uint64_t width = 0;  // the size, if it is flat
  uint64_t rows = 1;
  const size_t* pitch = nullptr;  // where the call stores it; null if it is flat
};

cudaError_t CheckedAllocation(HookedCall& call, const AllocationRequest& request,
                              Forwarder forward);
cudaError_t CheckedFree(HookedCall& call, FreeEvent::Family family, void* pointer,
                        Forwarder forward);

// Fills in the event's call. `forward` is given the width to copy, which may have been shortened.
cudaError_t CheckedCopy(HookedCall& call, CopyEvent copy,
                        absl::FunctionRef<cudaError_t(size_t)> forward);
cudaError_t CheckedSet(HookedCall& call, Operand destination, Shape shape, Forwarder forward);

// Names the mistake if the runtime took `symbol` for none.
cudaError_t ExplainedForSymbol(HookedCall& call, const void* symbol, cudaError_t status);

// These hooks fit the runtime's function and the driver's alike.

template <MemoryKind kKind, typename... Rest>
cudaError_t Allocate(HookedCall& call, void** result, size_t size, Rest... rest) {
  return CheckedAllocation(call, {result, kKind, size},
                           [&] { return call.Forward(result, size, rest...); });
}

template <typename... Rest>
cudaError_t AllocatePitch(HookedCall& call, void** result, size_t* pitch, size_t width,
                          size_t height, Rest... rest) {
  return CheckedAllocation(call, {result, MemoryKind::kDevice, width, height, pitch},
                           [&] { return call.Forward(result, pitch, width, height, rest...); });
}

// A graph's own memory comes and goes with its launches, so it is left to the device to know.
template <typename... Pool>
cudaError_t AllocateAsync(HookedCall& call, void** result, size_t size, Pool... pool,
                          cudaStream_t stream) {
  if (call.device().IsCapturing(stream)) return call.Forward(result, size, pool..., stream);
  return Allocate<MemoryKind::kDevice>(call, result, size, pool..., stream);
}

cudaError_t HostRegister(HookedCall& call, void* host, size_t size, unsigned flags);
cudaError_t HostUnregister(HookedCall& call, void* host);
cudaError_t HostGetDevicePointer(HookedCall& call, void** result, void* host, unsigned flags);

}  // namespace cudacheck
