// Streams, and the host's waits.
#include <algorithm>
#include <cstring>

#include "device/cpu/api/api.h"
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
cudaError_t GetStreamDevice(Runtime&, Stream& stream, int* device) {
  return Give(device, stream.device);
}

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

cudaError_t CopyAttributes(Runtime& runtime, const Call& call, cudaStream_t to, cudaStream_t from) {
  const std::shared_ptr<Stream> stream = runtime.streams.Find(call.entry.Resolve(to));
  const std::shared_ptr<Stream> source = runtime.streams.Find(call.entry.Resolve(from));
  if (stream == nullptr || source == nullptr) return cudaErrorInvalidResourceHandle;
  stream->attributes = source->attributes;
  return cudaSuccess;
}

}  // namespace

cudaError_t Perform(Runtime& runtime, Operation& operation, const HostWait& wait) {
  if (wait.target == HostWait::Target::kEvent) return AwaitEventOnHost(runtime, wait);
  if (wait.target == HostWait::Target::kDevice) {
    if (cudaError_t status = runtime.streams.CheckDeviceWideWait(operation.device)) return status;
    return runtime.AwaitDevice(operation.device);
  }
  const std::shared_ptr<Stream> stream = runtime.streams.Find(operation.stream);
  if (stream == nullptr) return cudaErrorInvalidResourceHandle;
  if (stream->point.capture != nullptr) {
    return stream->point.capture->Invalidate(cudaErrorStreamCaptureUnsupported);
  }
  if (cudaError_t status = runtime.streams.CheckUse(*stream)) return status;
  if (cudaError_t status = runtime.streams.CheckUnsafeCall()) return status;
  // A blocking stream waits for the legacy one only once it is given work.
  const Frontier& frontier =
      runtime.streams.IsLegacy(*stream) ? runtime.streams.Order(*stream) : stream->frontier;
  if (wait.only_asks && !runtime.scheduler.HasRun(frontier)) return cudaErrorNotReady;
  return runtime.Await(frontier, stream->device);
}

std::vector<Row> StreamCalls() {
  return {
      CUDACHECK_QUERY(cudaStreamCreate, CreateStream),
      CUDACHECK_QUERY(cudaStreamCreateWithFlags, CreateStreamWithFlags),
      CUDACHECK_QUERY(cudaStreamCreateWithPriority, CreateWithPriority),
      CUDACHECK_QUERY(cudaStreamDestroy, DestroyStream),
      CUDACHECK_QUERY(cudaDeviceGetStreamPriorityRange, GetPriorityRange),
      CUDACHECK_QUERY(cudaStreamGetFlags, kOnStream<GetStreamFlags>),
      CUDACHECK_QUERY(cudaStreamGetPriority, kOnStream<GetPriority>),
      Versioned<kOnStream<GetStreamId>>("cudaStreamGetId"),
      Versioned<kOnStream<GetStreamDevice>>("cudaStreamGetDevice"),
      CUDACHECK_QUERY(cudaStreamSetAttribute, kOnStream<SetStreamAttribute>),
      CUDACHECK_QUERY(cudaStreamGetAttribute, kOnStream<GetStreamAttribute>),
      CUDACHECK_QUERY(cudaStreamCopyAttributes, CopyAttributes),
  };
}

}  // namespace cudacheck::cpu::cudart
