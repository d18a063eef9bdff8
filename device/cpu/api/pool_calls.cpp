// Stream-ordered allocation and its pools. A pool only keeps count: reusing memory would hide
// stale pointers.
#include "device/cpu/api/api.h"

namespace cudacheck::cpu::cudart {
namespace {

cudaError_t MallocFromPool(Runtime& runtime, void** pointer, size_t size, cudaMemPool_t pool,
                           cudaStream_t handle) {
  runtime.scheduler.AwaitEngine();
  std::shared_ptr<Stream> stream = runtime.streams.Find(handle);
  Allocation allocation{.size = size, .pool = runtime.pools.table.Find(pool)};
  if (stream == nullptr) return cudaErrorInvalidResourceHandle;
  if (pointer == nullptr || allocation.pool == nullptr) return cudaErrorInvalidValue;
  if (cudaError_t status = runtime.streams.CheckUse(*stream)) return status;
  if (size == 0) return Give(pointer, nullptr);
  allocation.from_graph = stream->point.capture != nullptr;
  std::optional<Address> base = runtime.allocations.Allocate(allocation);
  if (!base) return cudaErrorMemoryAllocation;
  if (allocation.from_graph) runtime.Capture(*stream, GraphAllocation{*base});
  return Give(pointer, PointerTo(*base));
}

cudaError_t MallocAsync(Runtime& runtime, void** pointer, size_t size, cudaStream_t stream) {
  return MallocFromPool(runtime, pointer, size, runtime.pools.current, stream);
}

cudaError_t FreeAsync(Runtime& runtime, void* pointer, cudaStream_t handle) {
  std::shared_ptr<Stream> stream = runtime.streams.Find(handle);
  if (stream == nullptr) return cudaErrorInvalidResourceHandle;
  if (pointer == nullptr) return cudaSuccess;
  Address base = AddressOf(pointer);
  const Allocation* allocation = runtime.allocations.StartingAt(base);
  if (allocation == nullptr) return cudaErrorInvalidValue;
  if (allocation->kind == MemoryKind::kManaged) return cudaErrorNotSupported;
  if (allocation->kind != MemoryKind::kDevice) return cudaErrorInvalidValue;
  if (stream->point.capture == nullptr) return runtime.Submit(handle, FreeWork{base});
  if (cudaError_t status = runtime.streams.CheckUse(*stream)) return status;
  if (!allocation->from_graph) return cudaErrorInvalidValue;
  runtime.Capture(*stream, runtime.graphs.FreeWithLastGraph(base));
  return cudaSuccess;
}

cudaError_t CreatePool(Runtime& runtime, cudaMemPool_t* pool, const cudaMemPoolProps* properties) {
  if (pool == nullptr || properties == nullptr ||
      properties->allocType == cudaMemAllocationTypeInvalid ||
      properties->location.type == cudaMemLocationTypeInvalid) {
    return cudaErrorInvalidValue;
  }
  if (properties->allocType != cudaMemAllocationTypePinned ||
      properties->location.type != cudaMemLocationTypeDevice) {
    return runtime.Unsupported("pools of host or managed memory");
  }
  if (properties->location.id != 0) return cudaErrorInvalidValue;
  return Give(pool, runtime.pools.table.Add(std::make_shared<Pool>()));
}

cudaError_t DestroyPool(Runtime& runtime, cudaMemPool_t pool) {
  Pools& pools = runtime.pools;
  if (pool == pools.default_pool || !pools.table.Remove(pool)) return cudaErrorInvalidValue;
  if (pool == pools.current) pools.current = pools.default_pool;
  return cudaSuccess;
}

template <cudaMemPool_t Pools::*kWhich>
cudaError_t GetPool(Runtime& runtime, cudaMemPool_t* pool, int device) {
  if (cudaError_t status = CheckDevice(device)) return status;
  return Give(pool, runtime.pools.*kWhich);
}

cudaError_t CheckPool(Runtime& runtime, cudaMemPool_t pool) {
  return runtime.pools.table.Find(pool) != nullptr ? cudaSuccess : cudaErrorInvalidValue;
}

cudaError_t SetCurrentPool(Runtime& runtime, int device, cudaMemPool_t pool) {
  if (cudaError_t status = CheckDevice(device)) return status;
  if (cudaError_t status = CheckPool(runtime, pool)) return status;
  return Give(&runtime.pools.current, pool);
}

// The attributes before the release threshold are ints; the others have 64 bits.
bool IsSwitch(unsigned attribute) { return attribute < cudaMemPoolAttrReleaseThreshold; }

uint64_t* AttributeOf(Runtime& runtime, cudaMemPool_t handle, unsigned attribute) {
  std::shared_ptr<Pool> pool = runtime.pools.table.Find(handle);
  if (pool == nullptr || attribute == 0 || attribute >= std::size(pool->attributes)) return nullptr;
  return &pool->attributes[attribute];
}

cudaError_t GetPoolAttribute(Runtime& runtime, cudaMemPool_t pool, unsigned attribute,
                             void* value) {
  const uint64_t* place = AttributeOf(runtime, pool, attribute);
  if (place == nullptr) return cudaErrorInvalidValue;
  return IsSwitch(attribute) ? Give(static_cast<int*>(value), *place)
                             : Give(static_cast<uint64_t*>(value), *place);
}

cudaError_t SetPoolAttribute(Runtime& runtime, cudaMemPool_t pool, unsigned attribute,
                             void* value) {
  uint64_t* place = AttributeOf(runtime, pool, attribute);
  if (place == nullptr || value == nullptr) return cudaErrorInvalidValue;
  if (IsSwitch(attribute)) return Give(place, *static_cast<int*>(value) != 0);
  uint64_t number = *static_cast<uint64_t*>(value);
  if (attribute == cudaMemPoolAttrReleaseThreshold) return Give(place, number);
  // A high-water mark can be reset, to the figure that precedes it.
  bool is_mark =
      attribute == cudaMemPoolAttrReservedMemHigh || attribute == cudaMemPoolAttrUsedMemHigh;
  return is_mark && number == 0 ? Give(place, place[-1]) : cudaErrorInvalidValue;
}

cudaError_t GetAccess(Runtime& runtime, cudaMemAccessFlags* flags, cudaMemPool_t pool,
                      const cudaMemLocation* location) {
  if (cudaError_t status = CheckPool(runtime, pool)) return status;
  if (location == nullptr || location->id != 0) return cudaErrorInvalidValue;
  return Give(flags, location->type == cudaMemLocationTypeDevice ? cudaMemAccessFlagsProtReadWrite
                                                                 : cudaMemAccessFlagsProtNone);
}

cudaError_t SetAccess(Runtime& runtime, cudaMemPool_t pool, const cudaMemAccessDesc* list,
                      size_t count) {
  if (list == nullptr && count != 0) return cudaErrorInvalidValue;
  for (const cudaMemAccessDesc& access : std::span(list, count)) {
    if (access.location.id != 0 || access.flags != cudaMemAccessFlagsProtReadWrite) {
      return cudaErrorInvalidDevice;
    }
  }
  return CheckPool(runtime, pool);
}

}  // namespace

std::vector<ApiRow> PoolCalls() {
  return {
      Row<MallocAsync>("cudaMallocAsync"),
      Row<MallocFromPool>("cudaMallocFromPoolAsync"),
      Row<FreeAsync>("cudaFreeAsync"),
      Row<CreatePool>("cudaMemPoolCreate"),
      Row<DestroyPool>("cudaMemPoolDestroy"),
      Row<GetPool<&Pools::default_pool>>("cudaDeviceGetDefaultMemPool"),
      Row<GetPool<&Pools::current>>("cudaDeviceGetMemPool"),
      Row<SetCurrentPool>("cudaDeviceSetMemPool"),
      Row<GetPoolAttribute>("cudaMemPoolGetAttribute"),
      Row<SetPoolAttribute>("cudaMemPoolSetAttribute"),
      Row<GetAccess>("cudaMemPoolGetAccess"),
      Row<SetAccess>("cudaMemPoolSetAccess"),
      Row<CheckPool>("cudaMemPoolTrimTo"),
      Row<Ignore<>>("cudaDeviceGraphMemTrim"),
  };
}

}  // namespace cudacheck::cpu::cudart
