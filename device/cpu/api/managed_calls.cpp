// Hints about managed memory. Nothing migrates on a CPU, so they are checked and remembered.
#include <algorithm>

#include "device/cpu/api/api.h"

namespace cudacheck::cpu::cudart {
namespace {

// Null unless the range lies in one managed object.
Advice* AdviceFor(Runtime& runtime, Range range) {
  std::optional<engine::ObjectView> object = runtime.allocations.ObjectAt(range.begin);
  if (!object || object->kind != MemoryKind::kManaged || range.size == 0 ||
      !object->range.Contains(range)) {
    return nullptr;
  }
  return &runtime.allocations.AdviceFor(object->range.begin);
}

bool IsProcessor(const Runtime& runtime, int device) {
  return runtime.HasDevice(device) || device == cudaCpuDeviceId;
}

cudaError_t Advise(const Runtime& runtime, Advice* advice, int kind, int device) {
  switch (kind) {
    case cudaMemAdviseSetReadMostly:
    case cudaMemAdviseUnsetReadMostly:
      return Give(&advice->read_mostly, kind == cudaMemAdviseSetReadMostly);
    case cudaMemAdviseSetPreferredLocation:
      return IsProcessor(runtime, device) ? Give(&advice->preferred_location, device)
                                          : cudaErrorInvalidDevice;
    case cudaMemAdviseUnsetPreferredLocation:
      return Give(&advice->preferred_location, cudaInvalidDeviceId);
    case cudaMemAdviseSetAccessedBy:
    case cudaMemAdviseUnsetAccessedBy:
      if (!IsProcessor(runtime, device)) return cudaErrorInvalidDevice;
      if (device == cudaCpuDeviceId)
        return Give(&advice->accessed_by_host, kind == cudaMemAdviseSetAccessedBy);
      advice->accessed_by.Set(device, kind == cudaMemAdviseSetAccessedBy);
      return cudaSuccess;
    default:
      return cudaErrorInvalidValue;
  }
}

// As in cudaMemLocationType, whose values not every toolkit's header has.
int LocationTypeOf(int device) { return device >= 0 ? 1 : device == cudaCpuDeviceId ? 2 : 0; }

cudaError_t RangeGetAttribute(Runtime& runtime, void* result, size_t data_size, int attribute,
                              const void* pointer, size_t size) {
  const Advice* advice = AdviceFor(runtime, {AddressOf(pointer), size});
  int* data = static_cast<int*>(result);
  if (advice == nullptr || data == nullptr || data_size == 0 || data_size % sizeof(int) != 0) {
    return cudaErrorInvalidValue;
  }
  size_t count = data_size / sizeof(int);
  if (attribute == cudaMemRangeAttributeAccessedBy) {
    std::fill_n(data, count, cudaInvalidDeviceId);
    size_t next = 0;
    if (advice->accessed_by_host) data[next++] = cudaCpuDeviceId;
    for (int device = 0; device < runtime.devices && next < count; ++device) {
      if (advice->accessed_by.Has(device)) data[next++] = device;
    }
    return cudaSuccess;
  }
  if (count != 1) return cudaErrorInvalidValue;
  enum : uint8_t {
    kPreferredType = 5,
    kPreferredId,
    kLastPrefetchType,
    kLastPrefetchId
  };  // since 12.2
  switch (attribute) {
    case kPreferredType:
      return Give(data, LocationTypeOf(advice->preferred_location));
    case kLastPrefetchType:
      return Give(data, LocationTypeOf(advice->last_prefetch));
    case cudaMemRangeAttributeReadMostly:
      return Give(data, advice->read_mostly);
    case cudaMemRangeAttributePreferredLocation:
    case kPreferredId:
      return Give(data, advice->preferred_location);
    case cudaMemRangeAttributeLastPrefetchLocation:
    case kLastPrefetchId:
      return Give(data, advice->last_prefetch);
    default:
      return runtime.Unsupported("attribute " + std::to_string(attribute) + " of a memory range");
  }
}

cudaError_t RangeGetAttributes(Runtime& runtime, void** data, const size_t* data_sizes,
                               const cudaMemRangeAttribute* attributes, size_t count,
                               const void* pointer, size_t size) {
  if (data == nullptr || data_sizes == nullptr || attributes == nullptr) {
    return cudaErrorInvalidValue;
  }
  cudaError_t status = cudaSuccess;
  for (size_t i = 0; i < count && status == cudaSuccess; ++i) {
    status = RangeGetAttribute(runtime, data[i], data_sizes[i], attributes[i], pointer, size);
  }
  return status;
}

cudaError_t Attach(Runtime& runtime, Range range, unsigned flags) {
  const std::optional<engine::ObjectView> object = runtime.allocations.ObjectAt(range.begin);
  const bool is_whole = object && object->range.begin == range.begin &&
                        (range.size == 0 || range.size == object->range.size);
  const bool knows_flags =
      flags == cudaMemAttachGlobal || flags == cudaMemAttachHost || flags == cudaMemAttachSingle;
  return is_whole && knows_flags && object->kind == MemoryKind::kManaged ? cudaSuccess
                                                                         : cudaErrorInvalidValue;
}

}  // namespace

cudaError_t Perform(Runtime& runtime, Operation& operation, const PlaceManaged& placement) {
  using enum PlaceManaged::Kind;
  if (operation.malformed != cudaSuccess) return operation.malformed;
  const std::shared_ptr<Stream> stream = runtime.streams.Find(operation.stream);
  if (stream == nullptr) return cudaErrorInvalidResourceHandle;
  // Unlike a prefetch, an attach does not make its stream wait for the legacy one.
  if (placement.kind == kAttach) return Attach(runtime, placement.range, placement.choice);
  Advice* advice = AdviceFor(runtime, placement.range);
  if (advice == nullptr) return cudaErrorInvalidValue;
  if (placement.kind == kAdvise) {
    const cudaError_t status = Advise(runtime, advice, placement.choice, placement.device);
    return status != cudaSuccess && placement.names_location ? cudaErrorInvalidValue : status;
  }
  if (!IsProcessor(runtime, placement.device)) return cudaErrorInvalidDevice;
  advice->last_prefetch = placement.device;
  if (!operation.is_node()) runtime.streams.Order(*stream);
  return cudaSuccess;
}

std::vector<Row> ManagedCalls() {
  return {
      CUDACHECK_QUERY(cudaMemRangeGetAttribute, RangeGetAttribute),
      CUDACHECK_QUERY(cudaMemRangeGetAttributes, RangeGetAttributes),
  };
}

}  // namespace cudacheck::cpu::cudart
