// Hints about managed memory. Nothing migrates on a CPU, so they are checked and remembered.
#include <algorithm>

#include "device/cpu/api/api.h"

namespace cudacheck::cpu::cudart {
namespace {

// Null unless the range lies in one managed object.
Advice* AdviceFor(Runtime& runtime, const void* pointer, size_t size) {
  Address begin = AddressOf(pointer);
  std::optional<engine::ObjectView> object = runtime.allocations.ObjectAt(begin);
  if (!object || object->kind != MemoryKind::kManaged || size == 0 ||
      size > object->range.end() - begin) {
    return nullptr;
  }
  return &runtime.allocations.AdviceFor(object->range.begin);
}

int DeviceAt(cudaMemLocation location) {
  if (location.type == cudaMemLocationTypeInvalid) return cudaInvalidDeviceId;
  return location.type == cudaMemLocationTypeDevice ? location.id : cudaCpuDeviceId;
}

bool IsProcessor(int device) { return device == 0 || device == cudaCpuDeviceId; }

cudaError_t Prefetch(Runtime& runtime, const void* pointer, size_t size, int device,
                     cudaStream_t stream) {
  if (runtime.streams.Find(stream) == nullptr) return cudaErrorInvalidResourceHandle;
  Advice* advice = AdviceFor(runtime, pointer, size);
  if (advice == nullptr) return cudaErrorInvalidValue;
  if (!IsProcessor(device)) return cudaErrorInvalidDevice;
  advice->last_prefetch = device;
  return cudaSuccess;
}

cudaError_t PrefetchTo(Runtime& runtime, const void* pointer, size_t size, cudaMemLocation location,
                       unsigned flags, cudaStream_t stream) {
  if (flags != 0 || location.type == cudaMemLocationTypeInvalid) return cudaErrorInvalidValue;
  return Prefetch(runtime, pointer, size, DeviceAt(location), stream);
}

cudaError_t Advise(Runtime& runtime, const void* pointer, size_t size, int kind, int device) {
  Advice* advice = AdviceFor(runtime, pointer, size);
  if (advice == nullptr) return cudaErrorInvalidValue;
  switch (kind) {
    case cudaMemAdviseSetReadMostly:
    case cudaMemAdviseUnsetReadMostly:
      return Give(&advice->read_mostly, kind == cudaMemAdviseSetReadMostly);
    case cudaMemAdviseSetPreferredLocation:
      return IsProcessor(device) ? Give(&advice->preferred_location, device)
                                 : cudaErrorInvalidDevice;
    case cudaMemAdviseUnsetPreferredLocation:
      return Give(&advice->preferred_location, cudaInvalidDeviceId);
    case cudaMemAdviseSetAccessedBy:
    case cudaMemAdviseUnsetAccessedBy:
      if (!IsProcessor(device)) return cudaErrorInvalidDevice;
      return Give(device == 0 ? &advice->accessed_by_device : &advice->accessed_by_host,
                  kind == cudaMemAdviseSetAccessedBy);
    default:
      return cudaErrorInvalidValue;
  }
}

cudaError_t AdviseFor(Runtime& runtime, const void* pointer, size_t size, int kind,
                      cudaMemLocation location) {
  cudaError_t status = Advise(runtime, pointer, size, kind, DeviceAt(location));
  return status == cudaErrorInvalidDevice ? cudaErrorInvalidValue : status;
}

cudaError_t RangeGetAttribute(Runtime& runtime, int* data, size_t data_size, int attribute,
                              const void* pointer, size_t size) {
  const Advice* advice = AdviceFor(runtime, pointer, size);
  if (advice == nullptr || data == nullptr || data_size == 0 || data_size % sizeof(int) != 0) {
    return cudaErrorInvalidValue;
  }
  size_t count = data_size / sizeof(int);
  if (attribute == cudaMemRangeAttributeAccessedBy) {
    std::fill_n(data, count, cudaInvalidDeviceId);
    size_t next = 0;
    if (advice->accessed_by_host) data[next++] = cudaCpuDeviceId;
    if (advice->accessed_by_device && next < count) data[next] = 0;
    return cudaSuccess;
  }
  if (count != 1) return cudaErrorInvalidValue;
  switch (attribute) {
    case cudaMemRangeAttributeReadMostly:
      return Give(data, advice->read_mostly);
    case cudaMemRangeAttributePreferredLocation:
      return Give(data, advice->preferred_location);
    case cudaMemRangeAttributeLastPrefetchLocation:
      return Give(data, advice->last_prefetch);
    default:
      return runtime.Unsupported("attribute " + std::to_string(attribute) + " of a memory range");
  }
}

cudaError_t RangeGetAttributes(Runtime& runtime, int** data, const size_t* data_sizes,
                               const int* attributes, size_t count, const void* pointer,
                               size_t size) {
  if (data == nullptr || data_sizes == nullptr || attributes == nullptr) {
    return cudaErrorInvalidValue;
  }
  cudaError_t status = cudaSuccess;
  for (size_t i = 0; i < count && status == cudaSuccess; ++i) {
    status = RangeGetAttribute(runtime, data[i], data_sizes[i], attributes[i], pointer, size);
  }
  return status;
}

cudaError_t AttachToStream(Runtime& runtime, cudaStream_t stream, void* pointer, size_t size,
                           unsigned flags) {
  if (runtime.streams.Find(stream) == nullptr) return cudaErrorInvalidResourceHandle;
  bool known =
      flags == cudaMemAttachGlobal || flags == cudaMemAttachHost || flags == cudaMemAttachSingle;
  return known && AdviceFor(runtime, pointer, std::max<size_t>(size, 1)) != nullptr
             ? cudaSuccess
             : cudaErrorInvalidValue;
}

}  // namespace

std::vector<ApiRow> ManagedCalls() {
  return {
      Row<Prefetch>("cudaMemPrefetchAsync").Before(13000),
      Row<PrefetchTo>("cudaMemPrefetchAsync").Since(13000),
      Row<PrefetchTo>("cudaMemPrefetchAsync_v2"),
      Row<Advise>("cudaMemAdvise").Before(13000),
      Row<AdviseFor>("cudaMemAdvise").Since(13000),
      Row<AdviseFor>("cudaMemAdvise_v2"),
      Row<RangeGetAttribute>("cudaMemRangeGetAttribute"),
      Row<RangeGetAttributes>("cudaMemRangeGetAttributes"),
      Row<AttachToStream>("cudaStreamAttachMemAsync"),
  };
}

}  // namespace cudacheck::cpu::cudart
