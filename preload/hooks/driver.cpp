// The driver API, when the program calls it itself or through a runtime that has no symbols.
// A CUresult travels as a cudaError_t and a CUdeviceptr as a pointer: their sizes are the same.
#include <array>

#include "preload/hooks/checked_calls.h"

namespace cudacheck {
namespace {

using Family = FreeEvent::Family;

// A runtime frees its own memory this way as it shuts down, when the device can no longer be asked.
template <Family kFamily, typename... Stream>
cudaError_t DriverFree(HookedCall& call, void* pointer, Stream... stream) {
  const auto forward = [&] { return call.Forward(pointer, stream...); };
  return call.analyzer().Knows(AddressOf(pointer)) ? CheckedFree(call, kFamily, pointer, forward)
                                                   : forward();
}

template <CopyKind kKind, typename... Stream>
cudaError_t Memcpy(HookedCall& call, void* to, const void* from, size_t size, Stream... stream) {
  const CopyEvent copy{.destination = {AddressOf(to)},
                       .source = {AddressOf(from)},
                       .shape = {size},
                       .kind = kKind,
                       .captured = (call.device().IsCapturing(stream) || ...)};
  return CheckedCopy(call, copy,
                     [&](size_t safe) { return call.Forward(to, from, safe, stream...); });
}

template <typename Element, typename... Stream>
cudaError_t DriverMemset(HookedCall& call, void* to, Element value, size_t count,
                         Stream... stream) {
  return CheckedSet(call, {AddressOf(to)}, {Shape{count, sizeof value}.Bytes()},
                    [&] { return call.Forward(to, value, count, stream...); });
}

Word LaunchUnchecked(HookedCall& call, Word a, Word b, Word c, Word d, Word e, Word f,
                     StackWords rest) {
  call.session().CountLaunch();
  call.session().CountUncheckedLaunch();
  return PassOn(call, a, b, c, d, e, f, rest);
}

// Which allocations belonged to the context is not known, so none of the driver's is blamed later.
cudaError_t EndContext(HookedCall& call, Word context) {
  call.analyzer().ForgetDriverMemory();
  return call.Forward(context);
}

cudaError_t ResetPrimaryContext(HookedCall& call, int device) {
  const cudaError_t status = call.Forward(device);
  if (status == cudaSuccess) call.analyzer().OnReset(call.Site(), device);
  return status;
}

}  // namespace

std::span<const HookRow> DriverHooks() {
  using Async = cudaStream_t;
  static const std::array rows{
      Row<Allocate<MemoryKind::kDevice>>("cuMemAlloc_v2"),
      Row<Allocate<MemoryKind::kManaged, unsigned>>("cuMemAllocManaged"),
      Row<Allocate<MemoryKind::kPinned>>("cuMemAllocHost_v2"),
      Row<Allocate<MemoryKind::kPinned, unsigned>>("cuMemHostAlloc"),
      Row<AllocatePitch<unsigned>>("cuMemAllocPitch_v2"),
      Row<AllocateAsync<>>("cuMemAllocAsync"),
      Row<AllocateAsync<cudaMemPool_t>>("cuMemAllocFromPoolAsync"),
      Row<DriverFree<Family::kDevice>>("cuMemFree_v2"),
      Row<DriverFree<Family::kDevice, Async>>("cuMemFreeAsync"),
      Row<DriverFree<Family::kHost>>("cuMemFreeHost"),
      Row<HostRegister>("cuMemHostRegister_v2"),
      Row<HostUnregister>("cuMemHostUnregister"),
      Row<HostGetDevicePointer>("cuMemHostGetDevicePointer_v2", kProbe),

      Row<Memcpy<CopyKind::kDefault>>("cuMemcpy"),
      Row<Memcpy<CopyKind::kDefault, Async>>("cuMemcpyAsync"),
      Row<Memcpy<CopyKind::kHostToDevice>>("cuMemcpyHtoD_v2"),
      Row<Memcpy<CopyKind::kHostToDevice, Async>>("cuMemcpyHtoDAsync_v2"),
      Row<Memcpy<CopyKind::kDeviceToHost>>("cuMemcpyDtoH_v2"),
      Row<Memcpy<CopyKind::kDeviceToHost, Async>>("cuMemcpyDtoHAsync_v2"),
      Row<Memcpy<CopyKind::kDeviceToDevice>>("cuMemcpyDtoD_v2"),
      Row<Memcpy<CopyKind::kDeviceToDevice, Async>>("cuMemcpyDtoDAsync_v2"),
      Row<DriverMemset<uint8_t>>("cuMemsetD8_v2"),
      Row<DriverMemset<uint8_t, Async>>("cuMemsetD8Async"),
      Row<DriverMemset<uint16_t>>("cuMemsetD16_v2"),
      Row<DriverMemset<uint16_t, Async>>("cuMemsetD16Async"),
      Row<DriverMemset<uint32_t>>("cuMemsetD32_v2"),
      Row<DriverMemset<uint32_t, Async>>("cuMemsetD32Async"),
      Row<PassOn>("cuMemcpy*", kWrites),
      Row<PassOn>("cuMemset*", kWrites),
      Row<PassOn>("cuStreamWriteValue*", kWrites),
      Row<PassOn>("cuStreamBatchMemOp*", kWrites),

      Row<LaunchUnchecked>("cuLaunchKernel*", kLaunches | kWrites),
      Row<LaunchUnchecked>("cuLaunchCooperativeKernel", kLaunches | kWrites),
      Row<LaunchUnchecked>("cuGraphLaunch", kLaunches | kWrites),
      Row<EndContext>("cuCtxDestroy_v2"),
      Row<ResetPrimaryContext>("cuDevicePrimaryCtxReset_v2"),
  };
  return rows;
}

// The first call into each of NVIDIA's libraries. They need a GPU, which the CPU device must say.
std::span<const HookRow> LibraryHooks() {
  static const std::array rows{
      Row<PassOn>("cublasCreate_v2", kNoStatus),  Row<PassOn>("cublasInit", kNoStatus),
      Row<PassOn>("cublasLtCreate", kNoStatus),   Row<PassOn>("cufftCreate", kNoStatus),
      Row<PassOn>("cufftPlan*", kNoStatus),       Row<PassOn>("curandCreateGenerator", kNoStatus),
      Row<PassOn>("cusolverDnCreate", kNoStatus), Row<PassOn>("cusolverSpCreate", kNoStatus),
      Row<PassOn>("cusparseCreate", kNoStatus),   Row<PassOn>("cudnnCreate", kNoStatus),
      Row<PassOn>("cutensorCreate", kNoStatus),
  };
  return rows;
}

}  // namespace cudacheck
