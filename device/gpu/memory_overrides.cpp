// Calls that allocate and free, and those that end a context.
#include <array>

#include "device/gpu/last_error.h"
#include "device/gpu/overrides.h"

namespace cudacheck::gpu {
namespace {

template <MemoryKind kKind, typename... Rest>
cudaError_t Allocate(void** result, size_t size, Rest... rest) {
  return parts->allocator.Allocate(result, {.range = {0, size}, .kind = kKind}, [&](size_t padded) {
    return CallOriginal(result, padded, rest...);
  });
}

// A graph's memory comes and goes with each launch of the graph.
template <typename... Pool>
struct Async {
  static cudaError_t Allocate(void** result, size_t size, Pool... pool, CUstream stream) {
    const Object object{.range = {0, size},
                        .stream_ordered = true,
                        .unbounded = IsCapturing(parts->driver, StreamInCall(stream))};
    return parts->allocator.Allocate(result, object, [&](size_t padded) {
      return CallOriginal(result, padded, pool..., stream);
    });
  }
};

template <typename... Arguments>
cudaError_t WithRoom(Arguments... arguments) {
  return parts->allocator.WithRoom([&] { return CallOriginal(arguments...); });
}

template <typename... Rest>
cudaError_t AllocatePitch(void** result, size_t* pitch, size_t width, size_t height, Rest... rest) {
  const cudaError_t status = WithRoom(result, pitch, width, height, rest...);
  if (status == cudaSuccess)
    parts->allocator.Track({.range = {AddressOf(*result), *pitch * height}});
  return status;
}

cudaError_t Allocate3D(cudaPitchedPtr* result, cudaExtent extent) {
  const cudaError_t status = WithRoom(result, extent);
  if (status == cudaSuccess) {
    parts->allocator.Track(
        {.range = {AddressOf(result->ptr), result->pitch * extent.height * extent.depth}});
  }
  return status;
}

template <bool kOnHost>
cudaError_t Free(void* pointer) {
  const cudaError_t status =
      parts->allocator.Free(AddressOf(pointer), kOnHost, [&] { return CallOriginal(pointer); });
  if (status == cudaSuccess) parts->launcher.Collect(false);
  return status;
}

cudaError_t FreeAsync(void* pointer, CUstream stream) {
  return parts->allocator.FreeAsync(AddressOf(pointer), StreamInCall(stream),
                                    [&] { return CallOriginal(pointer, stream); });
}

cudaError_t Register(void* host, size_t size, unsigned flags) {
  const cudaError_t status = CallOriginal(host, size, flags);
  if (status == cudaSuccess) {
    parts->allocator.Track({.range = {AddressOf(host), size}, .kind = MemoryKind::kRegistered});
  }
  return status;
}

cudaError_t Unregister(void* host) {
  const cudaError_t status = CallOriginal(host);
  if (status == cudaSuccess) parts->table.Remove(AddressOf(host));
  return status;
}

// For calls whose answer the quarantine would change.
template <typename... Arguments>
cudaError_t WithoutQuarantine(Arguments... arguments) {
  parts->allocator.EmptyQuarantine();
  return CallOriginal(arguments...);
}

void EndContext(CUcontext context) {
  const Driver& driver = parts->driver;
  const ContextScope scope(driver, context);
  if (!scope.entered()) return;
  const uint64_t id = CurrentContextId(driver);
  parts->launcher.Drain(context);
  parts->launcher.ForgetContext(id);
  parts->allocator.ForgetContext(id);
}

void EndPrimaryContext(CUdevice device) {
  const Driver& driver = parts->driver;
  unsigned flags = 0;
  int active = 0;
  CUcontext context = nullptr;
  driver.primary_context_state(device, &flags, &active);
  if (active == 0 || driver.retain_primary_context(&context, device) != CUDA_SUCCESS) return;
  EndContext(context);
  driver.release_primary_context(device);
}

cudaError_t ResetDevice() {
  EndPrimaryContext(CurrentDevice(parts->driver));
  return CallOriginal();
}

cudaError_t ResetPrimaryContext(CUdevice device) {
  EndPrimaryContext(device);
  return CallOriginal(device);
}

cudaError_t DestroyContext(CUcontext context) {
  EndContext(context);
  return CallOriginal(context);
}

}  // namespace

std::span<const Override> MemoryOverrides() {
  using enum MemoryKind;
  static const auto rows = std::to_array<Override>({
      {"cudaMalloc", &Allocate<kDevice>},
      {"cuMemAlloc_v2", &Allocate<kDevice>},
      {"cudaMallocManaged", &Allocate<kManaged, unsigned>},
      {"cuMemAllocManaged", &Allocate<kManaged, unsigned>},
      {"cudaMallocHost", &Allocate<kPinned>},
      {"cuMemAllocHost_v2", &Allocate<kPinned>},
      {"cudaHostAlloc", &Allocate<kPinned, unsigned>},
      {"cuMemHostAlloc", &Allocate<kPinned, unsigned>},
      {"cudaMallocAsync", &Async<>::Allocate},
      {"cuMemAllocAsync", &Async<>::Allocate},
      {"cudaMallocFromPoolAsync", &Async<void*>::Allocate},
      {"cuMemAllocFromPoolAsync", &Async<void*>::Allocate},
      {"cudaMallocPitch", &AllocatePitch<>},
      {"cuMemAllocPitch_v2", &AllocatePitch<unsigned>},
      {"cudaMalloc3D", &Allocate3D},
      {"cudaMallocArray", &WithRoom<void*, const void*, size_t, size_t, unsigned>},
      {"cudaMalloc3DArray", &WithRoom<void*, const void*, cudaExtent, unsigned>},
      {"cudaFree", &Free<false>},
      {"cuMemFree_v2", &Free<false>},
      {"cudaFreeHost", &Free<true>},
      {"cuMemFreeHost", &Free<true>},
      {"cudaFreeAsync", &FreeAsync},
      {"cuMemFreeAsync", &FreeAsync},
      {"cudaHostRegister", &Register},
      {"cuMemHostRegister_v2", &Register},
      {"cudaHostUnregister", &Unregister},
      {"cuMemHostUnregister", &Unregister},
      {"cudaMemGetInfo", &WithoutQuarantine<size_t*, size_t*>},
      {"cudaMemPoolGetAttribute", &WithoutQuarantine<void*, int, void*>},
      {"cudaMemPoolTrimTo", &WithoutQuarantine<void*, size_t>},
      {"cudaMemPoolDestroy", &WithoutQuarantine<void*>},
      {"cudaDeviceReset", &ResetDevice},
      {"cudaThreadExit", &ResetDevice},
      {"cuDevicePrimaryCtxReset_v2", &ResetPrimaryContext},
      {"cuCtxDestroy_v2", &DestroyContext},
      {"cudaGetLastError", &GetLastError},
      {"cudaPeekAtLastError", &PeekAtLastError},
  });
  return rows;
}

}  // namespace cudacheck::gpu
