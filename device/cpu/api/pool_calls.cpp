// Stream-ordered allocation and its pools. A pool only keeps count: reusing memory would hide
// stale pointers.
#include "device/cpu/api/api.h"
#include "device/cpu/api/make_work.h"

namespace cudacheck::cpu::cudart {
namespace {

// The host has one NUMA node.
bool IsKnownPlace(const Runtime& runtime, const cudaMemLocation& location) {
  return location.type == cudaMemLocationTypeDevice ? runtime.HasDevice(location.id)
                                                    : location.id == 0;
}

cudaError_t CreatePool(Runtime& runtime, cudaMemPool_t* pool, const cudaMemPoolProps* properties) {
  // Only managed memory can do without a location.
  if (pool == nullptr || properties == nullptr ||
      properties->allocType == cudaMemAllocationTypeInvalid ||
      (properties->location.type == cudaMemLocationTypeInvalid &&
       properties->allocType == cudaMemAllocationTypePinned)) {
    return cudaErrorInvalidValue;
  }
  if (!IsKnownPlace(runtime, properties->location)) return cudaErrorInvalidValue;
  MemoryKind kind = MemoryKind::kManaged;
  if (properties->allocType == cudaMemAllocationTypePinned) {
    const bool on_device = properties->location.type == cudaMemLocationTypeDevice;
    kind = on_device ? MemoryKind::kDevice : MemoryKind::kPinned;
  }
  return Give(pool, runtime.pools.Add(std::make_shared<Pool>(Pool{kind, properties->location.id})));
}

cudaError_t DestroyPool(Runtime& runtime, cudaMemPool_t pool) {
  const std::shared_ptr<Pool> known = runtime.pools.Find(pool);
  if (known == nullptr || pool == runtime.cards[known->device].default_pool)
    return cudaErrorInvalidValue;
  runtime.pools.Remove(pool);
  for (CardState& state : runtime.cards) {
    if (pool == state.current_pool) state.current_pool = state.default_pool;
  }
  return cudaSuccess;
}

template <cudaMemPool_t CardState::*kWhich>
cudaError_t GetPool(Runtime& runtime, cudaMemPool_t* pool, int device) {
  if (cudaError_t status = runtime.CheckDevice(device)) return status;
  return Give(pool, runtime.cards[device].*kWhich);
}

cudaError_t CheckPool(Runtime& runtime, cudaMemPool_t pool) {
  return runtime.pools.Find(pool) != nullptr ? cudaSuccess : cudaErrorInvalidValue;
}

cudaError_t Trim(Runtime& runtime, cudaMemPool_t pool, size_t /*keep*/) {
  return CheckPool(runtime, pool);
}

cudaError_t SetCurrentPool(Runtime& runtime, int device, cudaMemPool_t pool) {
  if (cudaError_t status = runtime.CheckDevice(device)) return status;
  const std::shared_ptr<Pool> known = runtime.pools.Find(pool);
  if (known == nullptr || (known->kind == MemoryKind::kDevice && known->device != device))
    return cudaErrorInvalidValue;
  return Give(&runtime.cards[device].current_pool, pool);
}

// The attributes before the release threshold are ints; the others have 64 bits.
bool IsSwitch(unsigned attribute) { return attribute < cudaMemPoolAttrReleaseThreshold; }

uint64_t* AttributeOf(Runtime& runtime, cudaMemPool_t handle, unsigned attribute) {
  std::shared_ptr<Pool> pool = runtime.pools.Find(handle);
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

cudaError_t GetAccess(Runtime& runtime, cudaMemAccessFlags* flags, cudaMemPool_t handle,
                      const cudaMemLocation* location) {
  const std::shared_ptr<Pool> pool = runtime.pools.Find(handle);
  if (pool == nullptr || location == nullptr || !IsKnownPlace(runtime, *location))
    return cudaErrorInvalidValue;
  const bool has_access = location->type == cudaMemLocationTypeDevice &&
                          (location->id == pool->device || pool->shared_with.Has(location->id));
  return Give(flags, has_access ? cudaMemAccessFlagsProtReadWrite : cudaMemAccessFlagsProtNone);
}

// It applies to the pool's existing allocations too. A pool's own card cannot be shut out.
cudaError_t SetAccess(Runtime& runtime, cudaMemPool_t handle, const cudaMemAccessDesc* list,
                      size_t count) {
  const std::shared_ptr<Pool> pool = runtime.pools.Find(handle);
  if (pool == nullptr || (list == nullptr && count != 0)) return cudaErrorInvalidValue;
  DeviceSet shared_with = pool->shared_with;
  for (const auto& [location, flags] : std::span(list, count)) {
    if (!IsKnownPlace(runtime, location) ||
        (location.id == pool->device && flags != cudaMemAccessFlagsProtReadWrite)) {
      return cudaErrorInvalidDevice;
    }
    if (location.type == cudaMemLocationTypeDevice)
      shared_with.Set(location.id, flags != cudaMemAccessFlagsProtNone);
  }
  // Kernels that were launched with the access keep it.
  const DeviceSet losers = pool->shared_with.Without(shared_with);
  runtime.scheduler.AwaitEach([&](const Work& work) { return work.Involves(losers); });
  pool->shared_with = shared_with;
  runtime.allocations.UpdateAccess();
  return cudaSuccess;
}

}  // namespace

cudaError_t AllocateInStream(Runtime& runtime, Operation& operation, Allocate& allocate) {
  const std::shared_ptr<Stream> stream = runtime.streams.Find(operation.stream);
  if (stream == nullptr) return cudaErrorInvalidResourceHandle;
  const std::shared_ptr<Pool> pool =
      runtime.pools.Find(allocate.pool.value_or(runtime.cards[stream->device].current_pool));
  if (allocate.result == nullptr || pool == nullptr) return cudaErrorInvalidValue;
  if (cudaError_t status = runtime.streams.CheckUse(*stream)) return status;
  if (allocate.range.size == 0) return Give(allocate.result, nullptr);
  allocate.device = pool->device;
  allocate.shared_with = pool->shared_with;
  if (Work work; operation.is_node()) {
    if (cudaError_t status = MakeWork(runtime, operation, work)) return status;
    return runtime.Submit(*stream, std::move(work), operation);
  }
  const std::optional<Address> base = runtime.allocations.Allocate({.size = allocate.range.size,
                                                                    .kind = pool->kind,
                                                                    .pool = pool,
                                                                    .owner = Owner::kPool,
                                                                    .device = pool->device});
  if (!base) return cudaErrorMemoryAllocation;
  runtime.streams.Order(*stream);
  allocate.kind = pool->kind;
  allocate.range.begin = *base;
  return Give(allocate.result, PointerTo(*base));
}

cudaError_t FreeInStream(Runtime& runtime, Operation& operation, Address base) {
  const std::shared_ptr<Stream> stream = runtime.streams.Find(operation.stream);
  if (stream == nullptr) return cudaErrorInvalidResourceHandle;
  if (base == 0) return cudaSuccess;
  Allocation* allocation = runtime.allocations.StartingAt(base);
  if (allocation == nullptr) return cudaErrorInvalidValue;
  if (allocation->owner == Owner::kContext && allocation->kind != MemoryKind::kDevice) {
    return allocation->kind == MemoryKind::kManaged ? cudaErrorNotSupported : cudaErrorInvalidValue;
  }
  if (cudaError_t status = runtime.streams.CheckUse(*stream)) return status;
  Work work{operation.action};
  if (operation.is_node()) {
    if (cudaError_t status = MakeWork(runtime, operation, work)) return status;
  } else if (!std::exchange(allocation->mapped, false)) {
    return cudaErrorInvalidValue;
  }
  return runtime.Submit(*stream, std::move(work), operation);
}

std::vector<Row> PoolCalls() {
  return {
      CUDACHECK_QUERY(cudaMemPoolCreate, CreatePool),
      CUDACHECK_QUERY(cudaMemPoolDestroy, DestroyPool),
      CUDACHECK_QUERY(cudaDeviceGetDefaultMemPool, GetPool<&CardState::default_pool>),
      CUDACHECK_QUERY(cudaDeviceGetMemPool, GetPool<&CardState::current_pool>),
      CUDACHECK_QUERY(cudaDeviceSetMemPool, SetCurrentPool),
      CUDACHECK_QUERY(cudaMemPoolGetAttribute, GetPoolAttribute),
      CUDACHECK_QUERY(cudaMemPoolSetAttribute, SetPoolAttribute),
      CUDACHECK_QUERY(cudaMemPoolGetAccess, GetAccess),
      CUDACHECK_QUERY(cudaMemPoolSetAccess, SetAccess),
      CUDACHECK_QUERY(cudaMemPoolTrimTo, Trim),
      CUDACHECK_QUERY(cudaDeviceGraphMemTrim, kIgnore),
  };
}

}  // namespace cudacheck::cpu::cudart
