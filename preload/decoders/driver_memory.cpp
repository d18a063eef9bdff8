// The driver's calls that allocate, copy, fill and free memory, and that end contexts.
#include "preload/decoders/common.h"

namespace cudacheck {
namespace {

Operation AllocatePitch(CUdeviceptr* result, size_t* pitch, size_t width, size_t height,
                        unsigned /*element_size*/) {
  return MallocPitch(result, pitch, width, height);
}

template <cudaMemcpyKind kKind>
Operation CopyFlat(AnyPointer to, AnyPointer from, size_t& size) {
  return Memcpy(to, from, size, kKind);
}

Operation Copy2D(const CUDA_MEMCPY2D* given) {
  if (given == nullptr) return Malformed();
  const CUDA_MEMCPY2D& plane = *given;
  return {DescribeDriverCopy(CUDA_MEMCPY3D{.srcXInBytes = plane.srcXInBytes,
                                           .srcY = plane.srcY,
                                           .srcMemoryType = plane.srcMemoryType,
                                           .srcHost = plane.srcHost,
                                           .srcDevice = plane.srcDevice,
                                           .srcArray = plane.srcArray,
                                           .srcPitch = plane.srcPitch,
                                           .dstXInBytes = plane.dstXInBytes,
                                           .dstY = plane.dstY,
                                           .dstMemoryType = plane.dstMemoryType,
                                           .dstHost = plane.dstHost,
                                           .dstDevice = plane.dstDevice,
                                           .dstArray = plane.dstArray,
                                           .dstPitch = plane.dstPitch,
                                           .WidthInBytes = plane.WidthInBytes,
                                           .Height = plane.Height,
                                           .Depth = 1})};
}

template <typename Element>
Operation FillFlat(CUdeviceptr to, Element value, size_t count) {
  return {Fill{{to, {SaturatedMultiplyAdd(count, sizeof value)}}, value, sizeof value}};
}

template <typename Element>
Operation FillRows(CUdeviceptr to, size_t pitch, Element value, size_t width, size_t height) {
  const Box box{SaturatedMultiplyAdd(width, sizeof value), height};
  const bool fits = box.flat() || box.width <= pitch;
  return {Fill{{to, box, pitch}, value, sizeof value}, fits ? cudaSuccess : cudaErrorInvalidValue};
}

Operation CopyBetweenContexts(CUdeviceptr to, CUcontext, CUdeviceptr from, CUcontext,
                              size_t& size) {
  return Memcpy(to, from, size, cudaMemcpyDeviceToDevice);
}

Region InFlatArray(CUarray array, size_t offset, size_t size) {
  return {.object = AddressOf(array),
          .box = {size},
          .base = Region::Base::kArray,
          .position = {offset}};
}

template <CopyKind kKind>
Operation CopyToArray(CUarray to, size_t offset, AnyPointer from, size_t size) {
  return {Copy{.destination = InFlatArray(to, offset, size),
               .source = {from.address, {size}},
               .kind = kKind,
               .array_form = ArrayForm::kFlat}};
}

template <CopyKind kKind>
Operation CopyFromArray(AnyPointer to, CUarray from, size_t offset, size_t size) {
  return {Copy{.destination = {to.address, {size}},
               .source = InFlatArray(from, offset, size),
               .kind = kKind,
               .array_form = ArrayForm::kFlat}};
}

// On a GPU, reservations may lie end to end and serve as one array, so they get no bounds there.
cudaError_t ReserveAddresses(HookedCall& call, CUdeviceptr* result, size_t size,
                             size_t /*alignment*/, CUdeviceptr /*wish*/,
                             unsigned long long /*flags*/) {
  if (call.session().device().IsReal()) return call.Query(Arguments());
  return call.Run(
      {Allocate{.range = {0, size}, .result = AnyResult(result).place, .is_reservation = true}});
}

cudaError_t FreeAddresses(HookedCall& call, CUdeviceptr start, size_t /*size*/) {
  return call.session().device().IsReal() ? call.Query(Arguments())
                                          : call.Run(FreeOf<Free::Family::kDevice>(start));
}

constexpr auto kMap = [](HookedCall& call, auto&... values) {
  return call.session().device().IsReal() ? call.Run({Undecoded{}})
                                          : call.Query(Arguments(values...));
};

Operation DestroyContext(CUcontext context) {
  return {EndContext{EndContext::Which::kGiven, context}};
}

Operation ResetPrimaryContext(CUdevice device) {
  return {.action = EndContext{EndContext::Which::kPrimary}, .device = device};
}

}  // namespace

Operation DriverCopy(const CUDA_MEMCPY3D* given) {
  return given != nullptr ? Operation{DescribeDriverCopy(*given)} : Malformed();
}

HookRows DriverMemoryHooks() {
  using enum MemoryKind;
  using enum Trait;
  using Family = Free::Family;
  return {
      CUDACHECK_ROW(cuMemAlloc_v2, kCall<Malloc<kDevice>>),
      CUDACHECK_ROW(cuMemAllocManaged, kCall<MallocWithFlags<kManaged>>),
      CUDACHECK_ROW(cuMemAllocHost_v2, kCall<Malloc<kPinned>>),
      CUDACHECK_ROW(cuMemHostAlloc, kCall<MallocWithFlags<kPinned>>),
      CUDACHECK_ROW(cuMemAllocPitch_v2, kCall<AllocatePitch>),
      CUDACHECK_ROW(cuMemAllocAsync, kAsyncCall<MallocInStream>),
      CUDACHECK_ROW(cuMemAllocFromPoolAsync, kAsyncCall<MallocFromPool>),
      CUDACHECK_ROW(cuMemHostRegister_v2, kCall<HostRegister>),
      CUDACHECK_ROW(cuMemHostGetDevicePointer_v2, kGetDevicePointer).With(kProbe),
      CUDACHECK_ROW(cuMemFree_v2, kCall<FreeOf<Family::kDevice>>).With(kCleanUp),
      CUDACHECK_ROW(cuMemFreeAsync, kAsyncCall<FreeOf<Family::kDevice>>).With(kCleanUp),
      CUDACHECK_ROW(cuMemFreeHost, kCall<FreeOf<Family::kHost>>).With(kCleanUp),
      CUDACHECK_ROW(cuMemHostUnregister, kCall<FreeOf<Family::kRegistered>>).With(kCleanUp),
      CUDACHECK_ROW(cuCtxDestroy_v2, kCall<DestroyContext>).With(kCleanUp),
      RowAs<CallOf<DestroyContext>, kCall<DestroyContext>>("cuCtxDestroy,cuCtxDetach")
          .With(kCleanUp),
      RowAs<CallOf<ResetPrimaryContext>, kCall<ResetPrimaryContext>>("cuDevicePrimaryCtxReset"),
      CUDACHECK_ROW(cuDevicePrimaryCtxReset_v2, kCall<ResetPrimaryContext>),

      CUDACHECK_ROW(cuMemcpy, kCall<CopyFlat<cudaMemcpyDefault>>),
      CUDACHECK_ROW(cuMemcpyAsync, kAsyncCall<CopyFlat<cudaMemcpyDefault>>),
      CUDACHECK_ROW(cuMemcpyHtoD_v2, kCall<CopyFlat<cudaMemcpyHostToDevice>>),
      CUDACHECK_ROW(cuMemcpyHtoDAsync_v2, kAsyncCall<CopyFlat<cudaMemcpyHostToDevice>>),
      CUDACHECK_ROW(cuMemcpyDtoH_v2, kCall<CopyFlat<cudaMemcpyDeviceToHost>>),
      CUDACHECK_ROW(cuMemcpyDtoHAsync_v2, kAsyncCall<CopyFlat<cudaMemcpyDeviceToHost>>),
      CUDACHECK_ROW(cuMemcpyDtoD_v2, kCall<CopyFlat<cudaMemcpyDeviceToDevice>>),
      CUDACHECK_ROW(cuMemcpyDtoDAsync_v2, kAsyncCall<CopyFlat<cudaMemcpyDeviceToDevice>>),
      CUDACHECK_ROW(cuMemcpy2D_v2, kCall<Copy2D>),
      CUDACHECK_ROW(cuMemcpy2DUnaligned_v2, kCall<Copy2D>),
      CUDACHECK_ROW(cuMemcpy2DAsync_v2, kAsyncCall<Copy2D>),
      CUDACHECK_ROW(cuMemcpy3D_v2, kCall<DriverCopy>),
      CUDACHECK_ROW(cuMemcpy3DAsync_v2, kAsyncCall<DriverCopy>),
      CUDACHECK_ROW(cuMemsetD8_v2, kCall<FillFlat<uint8_t>>),
      CUDACHECK_ROW(cuMemsetD8Async, kAsyncCall<FillFlat<uint8_t>>),
      CUDACHECK_ROW(cuMemsetD16_v2, kCall<FillFlat<uint16_t>>),
      CUDACHECK_ROW(cuMemsetD16Async, kAsyncCall<FillFlat<uint16_t>>),
      CUDACHECK_ROW(cuMemsetD32_v2, kCall<FillFlat<uint32_t>>),
      CUDACHECK_ROW(cuMemsetD32Async, kAsyncCall<FillFlat<uint32_t>>),

      CUDACHECK_ROW(cuMemsetD2D8_v2, kCall<FillRows<uint8_t>>),
      CUDACHECK_ROW(cuMemsetD2D8Async, kAsyncCall<FillRows<uint8_t>>),
      CUDACHECK_ROW(cuMemsetD2D16_v2, kCall<FillRows<uint16_t>>),
      CUDACHECK_ROW(cuMemsetD2D16Async, kAsyncCall<FillRows<uint16_t>>),
      CUDACHECK_ROW(cuMemsetD2D32_v2, kCall<FillRows<uint32_t>>),
      CUDACHECK_ROW(cuMemsetD2D32Async, kAsyncCall<FillRows<uint32_t>>),
      CUDACHECK_ROW(cuMemcpyPeer, kCall<CopyBetweenContexts>),
      CUDACHECK_ROW(cuMemcpyPeerAsync, kAsyncCall<CopyBetweenContexts>),
      CUDACHECK_ROW(cuMemcpyHtoA_v2, kCall<CopyToArray<CopyKind::kHostToDevice>>),
      CUDACHECK_ROW(cuMemcpyHtoAAsync_v2, kAsyncCall<CopyToArray<CopyKind::kHostToDevice>>),
      CUDACHECK_ROW(cuMemcpyDtoA_v2, kCall<CopyToArray<CopyKind::kDeviceToDevice>>),
      CUDACHECK_ROW(cuMemcpyAtoH_v2, kCall<CopyFromArray<CopyKind::kDeviceToHost>>),
      CUDACHECK_ROW(cuMemcpyAtoHAsync_v2, kAsyncCall<CopyFromArray<CopyKind::kDeviceToHost>>),
      CUDACHECK_ROW(cuMemcpyAtoD_v2, kCall<CopyFromArray<CopyKind::kDeviceToDevice>>),

      CUDACHECK_ROW(cuMemAddressReserve, ReserveAddresses),
      CUDACHECK_ROW(cuMemAddressFree, FreeAddresses).With(kCleanUp),
      CUDACHECK_ROW(cuMemMap, kMap),
      RowAs<AnySignature, kUndecoded>("cuMemcpy*,cuMemset*,cuMemMap*,cuStreamWriteValue*"),
  };
}

}  // namespace cudacheck
