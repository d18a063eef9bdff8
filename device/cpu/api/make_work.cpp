#include "device/cpu/api/make_work.h"

#include "device/cpu/api/api.h"
#include "device/cpu/runtime/card.h"

namespace cudacheck::cpu::cudart {
namespace {

class WorkMaker {
 public:
  WorkMaker(Runtime& runtime, Operation& operation, Work& work)
      : runtime_(runtime), operation_(operation), work_(work) {}

  cudaError_t operator()(Copy& copy) const {
    if (copy.box().empty()) return operation_.malformed;
    if (cudaError_t status =
            ResolveSymbol(copy.destination, NamesDeviceDestination(copy.kind), copy))
      return status;
    if (cudaError_t status = ResolveSymbol(copy.source, NamesDeviceSource(copy.kind), copy))
      return status;
    if (!runtime_.HasDevice(copy.peers[0]) || !runtime_.HasDevice(copy.peers[1]))
      return cudaErrorInvalidDevice;
    if (operation_.malformed != cudaSuccess) return operation_.malformed;
    for (Region* side : {&copy.destination, &copy.source}) {
      if (cudaError_t status = ResolveArray(runtime_, copy, *side)) return status;
      const std::optional<engine::ObjectView> object = runtime_.memory->Find(side->object);
      const bool named_device =
          side == &copy.source ? NamesDeviceSource(copy.kind) : NamesDeviceDestination(copy.kind);
      // Pageable memory can be neither checked nor called device memory.
      const bool fits =
          object ? object->kind != MemoryKind::kDeviceHeap && Holds(*object, *side)
                 : side->object != 0 && !named_device && side->Bytes().end() > side->Bytes().begin;
      if (!fits) return cudaErrorInvalidValue;
    }
    return cudaSuccess;
  }

  cudaError_t operator()(const Fill& fill) const {
    const Region& region = fill.destination;
    if (region.box.empty() || operation_.malformed != cudaSuccess) return operation_.malformed;
    const std::optional<engine::ObjectView> object = runtime_.memory->Find(region.object);
    return object && Holds(*object, region) ? cudaSuccess : cudaErrorInvalidValue;
  }

  cudaError_t operator()(LaunchKernel& launch) const {
    if (launch.HasTooManyArguments()) return cudaErrorLaunchOutOfResources;
    for (const cudaLaunchAttribute& attribute : launch.attributes) {
      if (cudaError_t status = CheckAttribute(attribute)) return status;
    }
    const int version = operation_.call.runtime_version;
    if (cudaError_t status = runtime_.modules.FindFunction(launch.function, version,
                                                           operation_.device, work_.function))
      return status;
    launch.launch.device = operation_.device;
    const LaunchLimits limits = work_.function->Limits();
    const BrokenLimit broken = FirstBrokenLimit(launch.launch, limits);
    if (broken >= BrokenLimit::kFixedCluster) return cudaErrorInvalidClusterSize;
    if (broken != BrokenLimit::kNone) {
      const bool is_kernels = broken == BrokenLimit::kFixedBlock ||
                              broken == BrokenLimit::kKernelThreads ||
                              broken == BrokenLimit::kSharedMemory;
      return is_kernels || version >= 13000 ? cudaErrorInvalidValue : cudaErrorInvalidConfiguration;
    }
    const Launch actual = limits.shape.Apply(launch.launch);
    const uint64_t resident = card::ResidentBlocks(
        actual.block.Volume(), limits.static_shared_bytes + actual.dynamic_shared_bytes);
    if (launch.cooperative && actual.grid.Volume() > resident * card::kMultiprocessors) {
      return cudaErrorCooperativeLaunchTooLarge;
    }
    launch.SaveArguments();
    return launch.HasAllArguments() ? cudaSuccess : cudaErrorInvalidValue;
  }

  cudaError_t operator()(const RunRoutine& run) const {
    return runtime_.executor.routines().Accept(*run.routine, operation_.call.name, work_.keeps);
  }

  cudaError_t operator()(Allocate& allocate) const {
    if (allocate.result == nullptr || allocate.range.size == 0) return cudaErrorInvalidValue;
    const int device = allocate.device.value_or(operation_.device);
    if (!runtime_.HasDevice(device)) return cudaErrorInvalidValue;
    allocate.device = device;
    work_.keeps = std::make_shared<std::monostate>();
    const std::optional<Address> base =
        runtime_.allocations.Allocate({.size = allocate.range.size,
                                       .owner = Owner::kGraph,
                                       .device = device,
                                       .shared_with = allocate.shared_with,
                                       .mapped = false,
                                       .nodes = work_.keeps});
    if (!base) return cudaErrorMemoryAllocation;
    operation_.As<Allocate>()->range.begin = allocate.range.begin = *base;
    return Give(allocate.result, PointerTo(*base));
  }

  cudaError_t operator()(const Free& free) const {
    Allocation* allocation = runtime_.allocations.StartingAt(free.pointer);
    if (allocation == nullptr || allocation->owner != Owner::kGraph || !CanUse(*allocation)) {
      return cudaErrorInvalidValue;
    }
    allocation->freed_in = operation_.edit.graph;
    return cudaSuccess;
  }

  cudaError_t operator()(const ChildGraph& child) const {
    return runtime_.graphs.Find(child.graph) != nullptr ? cudaSuccess : cudaErrorInvalidValue;
  }
  cudaError_t operator()(const RecordEvent& record) const { return CheckEvent(record.event); }
  cudaError_t operator()(const AwaitEvent& await) const { return CheckEvent(await.event); }
  cudaError_t operator()(const Undecoded&) const {
    return runtime_.Unsupported("conditional and semaphore nodes in graphs");
  }
  cudaError_t operator()(const auto&) const { return operation_.malformed; }

 private:
  cudaError_t ResolveSymbol(Region& side, bool named_device, const Copy& copy) const {
    if (side.base != Region::Base::kSymbol) return cudaSuccess;
    Range variable;
    if (cudaError_t status =
            runtime_.modules.FindVariable(PointerTo(side.object), operation_.device, variable))
      return status;
    side.object = variable.begin;
    side.base = Region::Base::kPointer;
    if (!Range{0, variable.size}.Contains(Range{side.offset, side.box.width})) {
      return cudaErrorInvalidValue;
    }
    return named_device || copy.kind == CopyKind::kDefault ? cudaSuccess
                                                           : cudaErrorInvalidMemcpyDirection;
  }

  // A node may use a graph's memory before any launch, but not behind the node that frees it.
  bool CanUse(const Allocation& allocation) const {
    if (!operation_.is_node()) return allocation.mapped;
    return allocation.freed_in == nullptr || allocation.freed_in != operation_.edit.graph;
  }

  bool Holds(const engine::ObjectView& object, const Region& region) const {
    const Allocation* allocation = runtime_.allocations.StartingAt(object.range.begin);
    return !object.freed && object.range.Contains(region.Bytes()) &&
           (allocation == nullptr || CanUse(*allocation));
  }

  // The attributes that pass are hints, or allow an overlap that need not happen.
  cudaError_t CheckAttribute(const cudaLaunchAttribute& attribute) const {
    return RecordsEvent(attribute) ? runtime_.Unsupported("events as launch attributes")
                                   : cudaSuccess;
  }

  cudaError_t CheckEvent(cudaEvent_t event) const {
    return runtime_.events.Find(event) != nullptr ? cudaSuccess : cudaErrorInvalidValue;
  }

  Runtime& runtime_;
  Operation& operation_;
  Work& work_;
};

}  // namespace

cudaError_t MakeWork(Runtime& runtime, Operation& operation, Work& work) {
  work = {operation.action, operation.call.stack};
  return std::visit(WorkMaker(runtime, operation, work), work.action);
}

}  // namespace cudacheck::cpu::cudart
