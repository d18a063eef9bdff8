// The runtime's calls that allocate, register and free memory, and both APIs' calls that place it.
#include "preload/decoders/common.h"

namespace cudacheck {
namespace {

Operation Malloc3D(cudaPitchedPtr* result, cudaExtent extent) {
  if (result == nullptr) return {Allocate{}};
  // These two only repeat the request, so no device needs to know of them.
  result->xsize = extent.width;
  result->ysize = extent.height;
  return MallocPitch(&result->ptr, &result->pitch, extent.width,
                     SaturatedMultiplyAdd(extent.height, extent.depth));
}

Operation DeviceReset() { return {EndContext{}}; }

Operation PrefetchToDevice(const void* pointer, size_t size, int device) {
  return {PlaceManaged{PlaceManaged::Kind::kPrefetch, {AddressOf(pointer), size}, device}};
}

int DeviceAt(cudaMemLocation location) {
  if (location.type == cudaMemLocationTypeInvalid) return cudaInvalidDeviceId;
  return location.type == cudaMemLocationTypeDevice ? location.id : cudaCpuDeviceId;
}

Operation Prefetch(const void* pointer, size_t size, cudaMemLocation location, uint64_t flags) {
  if (flags != 0 || location.type == cudaMemLocationTypeInvalid) return Malformed();
  return PrefetchToDevice(pointer, size, DeviceAt(location));
}

// Location i serves the ranges from firsts[i] on.
std::vector<Operation> PrefetchBatch(void** pointers, size_t* sizes, size_t count,
                                     cudaMemLocation* locations, size_t* firsts,
                                     size_t location_count, uint64_t flags, cudaStream_t stream) {
  std::vector<Operation> batch;
  if (!pointers || !sizes || !locations || !firsts || location_count == 0) return batch;
  for (size_t i = 0, location = 0; i < count; ++i) {
    if (location + 1 < location_count && firsts[location + 1] == i) ++location;
    batch.push_back(InStream(Prefetch(pointers[i], sizes[i], locations[location], flags), stream));
  }
  return batch;
}

Operation AdviseDevice(const void* pointer, size_t size, int advice, int device) {
  return {PlaceManaged{PlaceManaged::Kind::kAdvise, {AddressOf(pointer), size}, device, advice}};
}

Operation Advise(const void* pointer, size_t size, int advice, cudaMemLocation location) {
  return {PlaceManaged{PlaceManaged::Kind::kAdvise,
                       {AddressOf(pointer), size},
                       DeviceAt(location),
                       advice,
                       /*names_location=*/true}};
}

Operation Attach(cudaStream_t stream, void* pointer, size_t& size, unsigned flags) {
  const PlaceManaged attach{.kind = PlaceManaged::Kind::kAttach,
                            .range = {AddressOf(pointer), size},
                            .choice = static_cast<int>(flags)};
  return InStream({.action = attach, .size_argument = &size}, stream);
}

using OldPrefetchCall = cudaError_t(const void*, size_t, int, cudaStream_t);
using PrefetchCall = cudaError_t(const void*, size_t, cudaMemLocation, unsigned, cudaStream_t);

}  // namespace

Operation MallocPitch(AnyResult result, size_t* pitch, size_t width, size_t height) {
  return {Allocate{.range = {0, SaturatedMultiplyAdd(width, height)},
                   .result = result.place,
                   .layout = {.width = width, .rows = height},
                   .pitch_result = pitch}};
}

Operation MallocInStream(AnyResult result, size_t size) {
  return {Allocate{.range = {0, size}, .result = result.place, .owner = Owner::kPool}};
}

Operation MallocFromPool(AnyResult result, size_t size, cudaMemPool_t pool) {
  return {
      Allocate{.range = {0, size}, .result = result.place, .owner = Owner::kPool, .pool = pool}};
}

Operation HostRegister(void* host, size_t size, unsigned flags) {
  return {Allocate{MemoryKind::kRegistered, {AddressOf(host), size}, nullptr, flags}};
}

HookRows AllocationHooks() {
  using enum MemoryKind;
  using Family = Free::Family;
  constexpr Trait kCleanUp = Trait::kCleanUp;
  return {
      CUDACHECK_ROW(cudaMalloc, kCall<Malloc<kDevice>>),
      CUDACHECK_ROW(cudaMallocManaged, kCall<MallocWithFlags<kManaged>>),
      CUDACHECK_ROW(cudaMallocHost, kCall<Malloc<kPinned>>),
      CUDACHECK_ROW(cudaHostAlloc, kCall<MallocWithFlags<kPinned>>),
      CUDACHECK_ROW(cudaMallocPitch, kCall<MallocPitch>),
      CUDACHECK_ROW(cudaMalloc3D, kCall<Malloc3D>),
      CUDACHECK_ROW(cudaMallocAsync, kAsyncCall<MallocInStream>),
      CUDACHECK_ROW(cudaMallocFromPoolAsync, kAsyncCall<MallocFromPool>),
      CUDACHECK_ROW(cudaHostRegister, kCall<HostRegister>),
      CUDACHECK_ROW(cudaHostGetDevicePointer, kGetDevicePointer).With(Trait::kProbe),

      CUDACHECK_ROW(cudaFree, kCall<FreeOf<Family::kDevice>>).With(kCleanUp),
      CUDACHECK_ROW(cudaFreeAsync, kAsyncCall<FreeOf<Family::kDevice>>).With(kCleanUp),
      CUDACHECK_ROW(cudaFreeHost, kCall<FreeOf<Family::kHost>>).With(kCleanUp),
      CUDACHECK_ROW(cudaHostUnregister, kCall<FreeOf<Family::kRegistered>>).With(kCleanUp),
      CUDACHECK_ROW(cudaDeviceReset, kCall<DeviceReset>),
      RowAs<decltype(cudaDeviceReset), kCall<DeviceReset>>("cudaThreadExit"),

      CUDACHECK_ROW(cudaStreamAttachMemAsync, kCall<Attach>),
      RowAs<AnySignature, kByVersion<HookAs<OldPrefetchCall, kAsyncCall<PrefetchToDevice>>,
                                     HookAs<PrefetchCall, kAsyncCall<Prefetch>>>>(
          "cudaMemPrefetchAsync"),
      RowAs<PrefetchCall, kAsyncCall<Prefetch>>("cudaMemPrefetchAsync_v2"),
      RowAs<CallOf<PrefetchBatch>, kBatch<PrefetchBatch>>("cudaMemPrefetchBatchAsync"),
      RowAs<AnySignature, kByVersion<HookAs<CallOf<AdviseDevice>, kCall<AdviseDevice>>,
                                     HookAs<CallOf<Advise>, kCall<Advise>>>>("cudaMemAdvise"),
      RowAs<CallOf<Advise>, kCall<Advise>>("cudaMemAdvise_v2"),
  };
}

HookRows DriverPlacementHooks() {
  return {
      RowAs<cudaError_t(cudaStream_t, void*, size_t, unsigned), kCall<Attach>>(
          "cuStreamAttachMemAsync"),
      RowAs<OldPrefetchCall, kAsyncCall<PrefetchToDevice>>("cuMemPrefetchAsync"),
      RowAs<PrefetchCall, kAsyncCall<Prefetch>>("cuMemPrefetchAsync_v2"),
      RowAs<CallOf<AdviseDevice>, kCall<AdviseDevice>>("cuMemAdvise"),
      RowAs<CallOf<Advise>, kCall<Advise>>("cuMemAdvise_v2"),
  };
}

}  // namespace cudacheck
