// Streams, and the host functions that run in them.
#include <algorithm>
#include <cstring>

#include "device/cpu/api/api.h"
#include "device/cpu/api/on_stream.h"
#include "device/cpu/runtime/card.h"

namespace cudacheck::cpu::cudart {
namespace {

cudaError_t CreateWithPriority(Runtime& runtime, cudaStream_t* stream, unsigned flags,
                               int priority) {
  if (stream == nullptr || flags > cudaStreamNonBlocking) return cudaErrorInvalidValue;
  return Give(stream,
              runtime.streams.Create(flags, std::clamp(priority, card::kHighestPriority, 0)));
}

cudaError_t CreateStreamWithFlags(Runtime& runtime, cudaStream_t* stream, unsigned flags) {
  return CreateWithPriority(runtime, stream, flags, 0);
}

cudaError_t CreateStream(Runtime& runtime, cudaStream_t* stream) {
  return CreateStreamWithFlags(runtime, stream, cudaStreamDefault);
}

cudaError_t DestroyStream(Runtime& runtime, cudaStream_t stream) {
  return runtime.streams.Destroy(stream) ? cudaSuccess : cudaErrorInvalidResourceHandle;
}

cudaError_t GetPriorityRange(Runtime&, int* least, int* greatest) {
  if (least != nullptr) *least = 0;
  if (greatest != nullptr) *greatest = card::kHighestPriority;
  return cudaSuccess;
}

cudaError_t GetStreamFlags(Runtime&, Stream& stream, unsigned* flags) {
  return Give(flags, stream.flags);
}
cudaError_t GetPriority(Runtime&, Stream& stream, int* out) { return Give(out, stream.priority); }
cudaError_t GetStreamId(Runtime&, Stream& stream, uint64_t* id) { return Give(id, stream.id); }
cudaError_t GetStreamDevice(Runtime&, Stream&, int* device) { return Give(device, 0); }

// Only the access policy window fills the part of the value that every toolkit has.
size_t SizeOfAttribute(int attribute) {
  return attribute == cudaLaunchAttributeAccessPolicyWindow ? sizeof(cudaAccessPolicyWindow)
                                                            : sizeof(int);
}

cudaError_t SetStreamAttribute(Runtime&, Stream& stream, int attribute, const void* value) {
  if (value == nullptr) return cudaErrorInvalidValue;
  std::memcpy(stream.attributes[attribute].data(), value, SizeOfAttribute(attribute));
  return cudaSuccess;
}

cudaError_t GetStreamAttribute(Runtime&, Stream& stream, int attribute, void* value) {
  if (attribute == cudaLaunchAttributePriority) {
    return Give(static_cast<int*>(value), stream.priority);
  }
  if (value == nullptr) return cudaErrorInvalidValue;
  std::memcpy(value, stream.attributes[attribute].data(), SizeOfAttribute(attribute));
  return cudaSuccess;
}

cudaError_t CopyAttributes(Runtime& runtime, Stream& stream, cudaStream_t handle) {
  std::shared_ptr<Stream> source = runtime.streams.Find(handle);
  if (source == nullptr) return cudaErrorInvalidResourceHandle;
  stream.attributes = source->attributes;
  return cudaSuccess;
}

// A query that succeeds tells the program as much as waiting does.
template <bool kOnlyAsks>
cudaError_t SynchronizeStream(Runtime& runtime, Stream& stream) {
  if (stream.point.capture != nullptr) {
    return stream.point.capture->Invalidate(cudaErrorStreamCaptureUnsupported);
  }
  if (cudaError_t status = runtime.streams.CheckUse(stream)) return status;
  if (cudaError_t status = runtime.streams.CheckUnsafeCall()) return status;
  // A blocking stream waits for the legacy one only once it is given work.
  const Frontier& frontier =
      runtime.streams.IsLegacy(stream) ? runtime.streams.Order(stream) : stream.frontier;
  if (kOnlyAsks && !runtime.scheduler.HasRun(frontier)) return cudaErrorNotReady;
  return runtime.Await(frontier);
}

cudaError_t LaunchHostFunction(Runtime& runtime, cudaStream_t stream, cudaHostFn_t function,
                               void* data) {
  if (function == nullptr) return cudaErrorInvalidValue;
  return runtime.Submit(stream, HostWork{function, data});
}

cudaError_t AddCallback(Runtime& runtime, cudaStream_t handle, cudaStreamCallback_t callback,
                        void* data, unsigned flags) {
  if (callback == nullptr || flags != 0) return cudaErrorInvalidValue;
  std::shared_ptr<Stream> stream = runtime.streams.Find(handle);
  if (stream != nullptr && stream->point.capture != nullptr) {
    return stream->point.capture->Invalidate(cudaErrorStreamCaptureUnsupported);
  }
  return runtime.Submit(handle, HostWork{nullptr, data, callback, handle});
}

}  // namespace

std::vector<ApiRow> StreamCalls() {
  return {
      Row<CreateStream>("cudaStreamCreate"),
      Row<CreateStreamWithFlags>("cudaStreamCreateWithFlags"),
      Row<CreateWithPriority>("cudaStreamCreateWithPriority"),
      Row<DestroyStream>("cudaStreamDestroy"),
      Row<GetPriorityRange>("cudaDeviceGetStreamPriorityRange"),
      StreamRow<GetStreamFlags>("cudaStreamGetFlags"),
      StreamRow<GetPriority>("cudaStreamGetPriority"),
      StreamRow<GetStreamId>("cudaStreamGetId"),
      StreamRow<GetStreamDevice>("cudaStreamGetDevice"),
      StreamRow<SetStreamAttribute>("cudaStreamSetAttribute"),
      StreamRow<GetStreamAttribute>("cudaStreamGetAttribute"),
      StreamRow<CopyAttributes>("cudaStreamCopyAttributes"),
      StreamRow<SynchronizeStream<false>>("cudaStreamSynchronize"),
      StreamRow<SynchronizeStream<true>>("cudaStreamQuery"),
      Row<LaunchHostFunction>("cudaLaunchHostFunc"),
      Row<AddCallback>("cudaStreamAddCallback"),
  };
}

}  // namespace cudacheck::cpu::cudart
