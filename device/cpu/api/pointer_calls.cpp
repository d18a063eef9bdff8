// What the driver API tells of a pointer.
#include <span>

#include "device/cpu/api/api.h"

namespace cudacheck::cpu::cudart {
namespace {

// Pageable memory has no object, and zeros for most attributes.
cudaError_t WriteAttribute(Runtime& runtime, void* result, int attribute, Address pointer) {
  const std::optional<engine::ObjectView> object = runtime.allocations.ObjectAt(pointer);
  const Range range = object ? object->range : Range();
  const bool is_managed = object && object->kind == MemoryKind::kManaged;
  const bool is_on_host = object && IsPageLocked(object->kind);
  const int device = object ? runtime.allocations.DeviceOf(range.begin) : cudaInvalidDeviceId;
  const auto give_word = [&](uint64_t value) {
    return Give(static_cast<uint64_t*>(result), value);
  };
  const auto give_int = [&](int value) { return Give(static_cast<int*>(result), value); };
  switch (attribute) {
    case CU_POINTER_ATTRIBUTE_CONTEXT: {
      const Allocation* allocation = runtime.allocations.StartingAt(range.begin);
      return give_word(AddressOf(allocation != nullptr ? allocation->context
                                 : object              ? runtime.contexts.PrimaryOf(device)
                                                       : nullptr));
    }
    case CU_POINTER_ATTRIBUTE_MEMORY_TYPE:
      return give_int(!object ? 0 : is_on_host ? CU_MEMORYTYPE_HOST : CU_MEMORYTYPE_DEVICE);
    case CU_POINTER_ATTRIBUTE_DEVICE_POINTER:
      return give_word(object ? pointer : 0);
    case CU_POINTER_ATTRIBUTE_HOST_POINTER:
      return give_word(is_on_host || is_managed ? pointer : 0);
    case CU_POINTER_ATTRIBUTE_BUFFER_ID:
    case CU_POINTER_ATTRIBUTE_RANGE_START_ADDR:
      return give_word(range.begin);
    case CU_POINTER_ATTRIBUTE_RANGE_SIZE:
      return give_word(range.size);
    case CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL:
      return give_int(device);
    case CU_POINTER_ATTRIBUTE_IS_MANAGED:
      return give_int(is_managed);
    case CU_POINTER_ATTRIBUTE_MAPPED:
    case CU_POINTER_ATTRIBUTE_SYNC_MEMOPS:
      return give_int(object.has_value());
    case CU_POINTER_ATTRIBUTE_IS_LEGACY_CUDA_IPC_CAPABLE:
    case CU_POINTER_ATTRIBUTE_IS_GPU_DIRECT_RDMA_CAPABLE:
      return give_int(0);
    case CU_POINTER_ATTRIBUTE_ALLOWED_HANDLE_TYPES:
    case CU_POINTER_ATTRIBUTE_MEMPOOL_HANDLE:
      return give_word(0);
    case CU_POINTER_ATTRIBUTE_ACCESS_FLAGS:
      return give_int(object ? CU_POINTER_ATTRIBUTE_ACCESS_FLAG_READWRITE : 0);
    default:
      return runtime.Unsupported("this attribute of a pointer");
  }
}

cudaError_t GetPointerAttribute(Runtime& runtime, void* result, int attribute, Address pointer) {
  const std::optional<engine::ObjectView> object = runtime.allocations.ObjectAt(pointer);
  if (!object || (attribute == CU_POINTER_ATTRIBUTE_HOST_POINTER &&
                  object->kind != MemoryKind::kManaged && !IsPageLocked(object->kind)))
    return cudaErrorInvalidValue;
  return WriteAttribute(runtime, result, attribute, pointer);
}

cudaError_t GetPointerAttributes(Runtime& runtime, unsigned count, const int* attributes,
                                 void** results, Address pointer) {
  if (attributes == nullptr || results == nullptr) return cudaErrorInvalidValue;
  for (const int attribute : std::span(attributes, count)) {
    if (cudaError_t status = WriteAttribute(runtime, *results++, attribute, pointer)) return status;
  }
  return cudaSuccess;
}

cudaError_t GetAddressRange(Runtime& runtime, Address* base, size_t* size, Address pointer) {
  const std::optional<engine::ObjectView> object = runtime.allocations.ObjectAt(pointer);
  if (!object) return cudaErrorSymbolNotFound;
  if (base != nullptr) *base = object->range.begin;
  if (size != nullptr) *size = object->range.size;
  return cudaSuccess;
}

}  // namespace

std::vector<Row> PointerCalls() {
  return {
      Versioned<GetPointerAttribute, Needs::kNothing>("cuPointerGetAttribute"),
      Versioned<GetPointerAttributes, Needs::kNothing>("cuPointerGetAttributes"),
      Versioned<GetAddressRange>("cuMemGetAddressRange_v2"),
  };
}

}  // namespace cudacheck::cpu::cudart
