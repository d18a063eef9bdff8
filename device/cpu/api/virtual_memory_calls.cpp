// Memory that the program maps into addresses which it has reserved.
#include "device/cpu/api/api.h"

namespace cudacheck::cpu::cudart {
namespace {

constexpr size_t kGranularity = 2 << 20;

cudaError_t GetGranularity(Runtime&, size_t* bytes) { return Give(bytes, kGranularity); }

cudaError_t CreateMemory(Runtime& runtime, void** handle, size_t size,
                         const CUmemAllocationProp* properties) {
  if (handle == nullptr || properties == nullptr || size == 0 || size % kGranularity != 0)
    return cudaErrorInvalidValue;
  if (properties->location.type != CU_MEM_LOCATION_TYPE_DEVICE)
    return runtime.Unsupported("cuMemCreate on the host");
  if (cudaError_t status = runtime.CheckDevice(properties->location.id)) return status;
  // Like a pool's memory, it outlives its context.
  const std::optional<Address> base = runtime.allocations.Allocate(
      {.size = size, .owner = Owner::kPool, .device = properties->location.id});
  if (!base) return cudaErrorMemoryAllocation;
  return Give(handle, runtime.virtual_memory.handles.Add(
                          std::make_shared<PhysicalMemory>(PhysicalMemory{{*base, size}})));
}

void FreeIfUnused(Runtime& runtime, const PhysicalMemory& memory) {
  if (!memory.is_released || memory.is_mapped) return;
  runtime.scheduler.AwaitAll();
  runtime.allocations.Free(memory.store.begin);
}

cudaError_t ReleaseMemory(Runtime& runtime, void* handle) {
  const std::shared_ptr<PhysicalMemory> memory = runtime.virtual_memory.handles.Find(handle);
  if (!runtime.virtual_memory.handles.Remove(handle)) return cudaErrorInvalidValue;
  memory->is_released = true;
  FreeIfUnused(runtime, *memory);
  return cudaSuccess;
}

void MoveContents(Runtime& runtime, Address to, Address from, uint64_t size) {
  runtime.scheduler.AwaitAll();
  Frontier frontier;
  runtime.scheduler.Submit(frontier, {Copy{{to, {size}}, {from, {size}}}});
  runtime.scheduler.Await(frontier);
}

bool IsReserved(Runtime& runtime, Range range) {
  const std::optional<engine::ObjectView> object = runtime.allocations.ObjectAt(range.begin);
  const Allocation* allocation =
      object ? runtime.allocations.StartingAt(object->range.begin) : nullptr;
  return allocation != nullptr && allocation->is_reservation && object->range.Contains(range);
}

bool OverlapsMapping(const VirtualMemory& all, Range range) {
  auto mapping = all.mappings.lower_bound(range.end());
  if (mapping == all.mappings.begin()) return false;
  --mapping;
  return mapping->first + mapping->second->store.size > range.begin;
}

cudaError_t MapMemory(Runtime& runtime, Address address, size_t size, size_t offset, void* handle) {
  const std::shared_ptr<PhysicalMemory> memory = runtime.virtual_memory.handles.Find(handle);
  if (memory == nullptr || !IsReserved(runtime, {address, size}) ||
      OverlapsMapping(runtime.virtual_memory, {address, size}))
    return cudaErrorInvalidValue;
  if (offset != 0 || size != memory->store.size) return cudaErrorNotSupported;
  if (memory->is_mapped) return runtime.Unsupported("memory that is mapped at two addresses");
  runtime.context.sink.ReportLapse(
      {"out-of-bounds", "within addresses that cuMemAddressReserve gave"});
  memory->is_mapped = true;
  runtime.virtual_memory.mappings[address] = memory;
  if (memory->has_contents) MoveContents(runtime, address, memory->store.begin, size);
  return cudaSuccess;
}

cudaError_t UnmapMemory(Runtime& runtime, Address address, size_t size) {
  auto& mappings = runtime.virtual_memory.mappings;
  if (!mappings.contains(address) || !IsReserved(runtime, {address, size}))
    return cudaErrorInvalidValue;
  // The waits let other threads change the mappings.
  for (auto next = mappings.find(address); next != mappings.end() && next->first < address + size;
       next = mappings.lower_bound(address)) {
    const auto mapping = mappings.extract(next);
    PhysicalMemory& memory = *mapping.mapped();
    memory.has_contents = !memory.is_released;
    if (memory.has_contents)
      MoveContents(runtime, memory.store.begin, mapping.key(), memory.store.size);
    memory.is_mapped = false;
    FreeIfUnused(runtime, memory);
  }
  return cudaSuccess;
}

cudaError_t GrantAccess(Runtime& runtime, Address address, size_t size,
                        const CUmemAccessDesc* grants, size_t count) {
  if (grants == nullptr || !IsReserved(runtime, {address, size})) return cudaErrorInvalidValue;
  Allocation& reservation =
      *runtime.allocations.StartingAt(runtime.memory->Holder(address)->range.begin);
  for (const CUmemAccessDesc& grant : std::span(grants, count)) {
    if (cudaError_t status = runtime.CheckDevice(grant.location.id)) return status;
    reservation.shared_with.Set(grant.location.id, true);
  }
  runtime.allocations.UpdateAccess();
  return cudaSuccess;
}

}  // namespace

std::vector<Row> VirtualMemoryCalls() {
  return {
      Versioned<GetGranularity, Needs::kNothing>("cuMemGetAllocationGranularity"),
      Versioned<CreateMemory>("cuMemCreate"),
      Versioned<ReleaseMemory>("cuMemRelease"),
      Versioned<MapMemory>("cuMemMap"),
      Versioned<UnmapMemory>("cuMemUnmap"),
      Versioned<GrantAccess>("cuMemSetAccess"),
  };
}

}  // namespace cudacheck::cpu::cudart
