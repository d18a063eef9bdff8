#include "device/gpu/gpu_device.h"

#include <algorithm>
#include <utility>

#include "base/overloaded.h"
#include "device/gpu/arrays.h"
#include "device/gpu/last_error.h"
#include "device/gpu/parts.h"
#include "device/gpu/pointer_tables.h"

namespace cudacheck::gpu {
namespace {

bool MayWriteDeviceMemory(const Operation& operation) {
  if (const auto* copy = operation.As<Copy>()) return copy->kind != CopyKind::kDeviceToHost;
  return operation.TouchesMemory() || operation.As<Undecoded>() != nullptr;
}

bool MayHoldUpItsStream(const Operation& operation) {
  return operation.As<HostFunction>() != nullptr || operation.As<Undecoded>() != nullptr;
}

class GpuDevice final : public Device {
 public:
  GpuDevice(Driver driver, const DeviceContext& context)
      : options_(context.options),
        parts_(std::move(driver), context),
        arrays_(parts_.driver, context) {}

  std::string_view Name() const override { return "gpu"; }
  bool IsReal() const override { return true; }
  int DeviceCount() const override { return CountDevices(parts_.driver); }
  bool ReachesPageableMemory() const override {
    return DeviceAttribute(parts_.driver, CU_DEVICE_ATTRIBUTE_PAGEABLE_MEMORY_ACCESS) != 0;
  }

  std::string Description() const override {
    char name[256] = "the GPU";
    parts_.driver.device_name(name, sizeof name, 0);
    return name;
  }

  void Prepare(Operation& operation) override {
    if (operation.MayBeCaptured() && IsCapturing(parts_.driver, operation.stream)) {
      operation.edit.kind = NodeEdit::Kind::kCapture;
    }
    if (auto* launch = operation.As<LaunchKernel>()) {
      launch->Bind(parts_.launcher.FindKernel(launch->function));
    } else if (auto* copy = operation.As<Copy>()) {
      PrepareCopy(operation, *copy);
    } else if (const auto* run = operation.As<RunRoutine>(); run && !operation.is_node()) {
      pointer_tables_.Read(operation, *run->routine);
    }
    if (operation.As<EndContext>() == nullptr) operation.device = CurrentDevice();
  }

  int CurrentDevice() override { return gpu::CurrentDevice(parts_.driver); }

  cudaError_t Execute(std::span<Operation> operations, const Call& call) override {
    if (std::ranges::any_of(operations, MayWriteDeviceMemory)) parts_.rehearser.ForgetResults();
    if (std::ranges::any_of(operations, MayHoldUpItsStream)) parts_.launcher.OnWaitingWork();
    // Nothing in a batch needs more than the original call.
    if (operations.size() != 1) return call.forward();
    Operation& operation = operations.front();
    Launcher& launcher = parts_.launcher;
    const auto collected = [&](cudaError_t status) {
      if (status == cudaSuccess && operation.synchronous && !operation.is_node()) {
        launcher.Collect(Collection::kIfWritten);
      }
      return status;
    };
    return std::visit(Overloaded{
                          [&](Allocate& what) { return Obtain(operation, what, call); },
                          [&](Free& what) {
                            return collected(what.family == Free::Family::kArray
                                                 ? arrays_.Free(what.pointer, operation, call)
                                                 : parts_.allocator.Free(operation, what, call));
                          },
                          [&](LaunchKernel& what) { return Launch(operation, what, call); },
                          [&](LaunchGraph& what) { return Replay(operation, what, call); },
                          [&](Copy&) { return collected(call.forward()); },
                          [&](HostWait&) { return collected(call.forward()); },
                          [&](PlaceManaged& what) { return Place(operation, what, call); },
                          [&](EndContext& what) { return End(operation, what, call); },
                          [&](UnloadModule& what) {
                            parts_.rehearser.ForgetCode();
                            launcher.Unload(*what.module);
                            return cudaSuccess;
                          },
                          [&](auto&) { return call.forward(); },
                      },
                      operation.action);
  }

  cudaError_t Query(const Call& call, const Arguments& arguments) override {
    const QueryRow<Parts>* row = queries_.Find(call.entry);
    return row != nullptr ? row->answer(parts_, call, arguments) : call.forward();
  }

  void SetLastError(const Library& runtime, cudaError_t status) override {
    gpu::SetLastError(runtime, status);
  }

  std::optional<MemoryKind> Classify(Address address) override {
    return AskAbout(parts_.driver, address);
  }
  LaunchLimits LimitsOf(const KnownKernel* kernel) override {
    return parts_.launcher.LimitsOf(kernel);
  }
  std::vector<GraphNode> NodesOf(cudaGraph_t graph) override { return ReadNodes(parts_, graph); }
  std::optional<Definedness> DefinednessOf(Range range, IsExcused is_excused) override {
    return parts_.rehearser.DefinednessOf(range, is_excused);
  }

  void AddPoolBlock(Range block) override {
    parts_.table.Add({.range = block, .kind = MemoryKind::kPoolBlock});
  }
  void RemovePoolBlock(Address base) override { parts_.table.MarkBlockFreed(base); }

  void OnFailedCall() override { parts_.launcher.Collect(Collection::kAfterFailure); }
  void BeforeExitHandlers() override { parts_.launcher.EndCompiles(); }
  void Drain() override { parts_.launcher.DrainAtExit(); }

  DeviceSummary Summary() const override {
    DeviceSummary summary{parts_.launcher.unchecked()};
    const RehearsalTotals totals = parts_.rehearser.totals();
    const bool is_on = options_.rehearse && options_.instrument;
    if (is_on) summary.rehearsal = totals;
    // Without a rehearsal, no kernel has had these checks.
    const bool rehearsed =
        is_on && (totals.launches != 0 || totals.given_up + summary.unchecked_launches == 0);
    if (!rehearsed) summary.checks_not_run = {Check::kMissingSync, Check::kBarrierDivergence};
    if (!rehearsed || !options_.detect_races) {
      summary.checks_not_run.insert(summary.checks_not_run.end(),
                                    {Check::kStreamRace, Check::kDataRace});
    }
    summary.checks_not_run.push_back(Check::kDeadlock);
    return summary;
  }

 private:
  cudaError_t Obtain(Operation& operation, Allocate& allocate, const Call& call) {
    const auto with_room = [&] {
      const cudaError_t status = call.forward();
      const bool may_fit = status == cudaErrorMemoryAllocation && !operation.call.from_driver &&
                           arrays_.EmptyQuarantine(*call.entry.library);
      return may_fit ? call.forward() : status;
    };
    const cudaError_t status =
        parts_.allocator.Allocate(operation, allocate, {call.entry, with_room});
    if (status == cudaSuccess && allocate.array) arrays_.Add(allocate);
    return status;
  }

  cudaError_t Launch(Operation& operation, const LaunchKernel& kernel, const Call& call) {
    // This comes first, so that the stream drains for the rehearsal while the twin is compiled.
    TwinLaunch twin = parts_.launcher.Prepare(operation, kernel);
    if (operation.is_node() || kernel.launch.coverage == Coverage::kHostVisible)
      return parts_.launcher.Launch(operation, kernel, std::move(twin), call);
    Rehearsal rehearsal;
    if (twin.function != nullptr) rehearsal = parts_.rehearser.Rehearse(kernel, operation.stream);
    const cudaError_t status = parts_.launcher.Launch(operation, kernel, std::move(twin), call);
    if (status != cudaSuccess) return status;
    parts_.rehearser.Report(rehearsal);
    operation.effects.push_back(std::move(rehearsal.effect));
    return status;
  }

  cudaError_t Replay(Operation& operation, const LaunchGraph& graph, const Call& call) {
    std::vector<Rehearsal> rehearsals;
    if (graph.coverage != Coverage::kHostVisible && graph.nodes != nullptr &&
        !operation.is_node()) {
      // Only the first node is known to find the memory as the stream leaves it.
      CUstream stream = operation.stream;
      for (const GraphNode& node : *graph.nodes) {
        if (const auto* kernel = node.operation.As<LaunchKernel>(); kernel && node.enabled) {
          rehearsals.push_back(parts_.rehearser.Rehearse(*kernel, stream));
          rehearsals.back().effect.node = node.handle;
          rehearsals.back().undefined_results.clear();
        }
        if (node.operation.As<Nothing>() == nullptr) stream = nullptr;
      }
    }
    const cudaError_t status = parts_.launcher.LaunchGraph(call);
    if (status != cudaSuccess) return status;
    for (Rehearsal& rehearsal : rehearsals) {
      parts_.rehearser.Report(rehearsal);
      operation.effects.push_back(std::move(rehearsal.effect));
    }
    return status;
  }

  void PrepareCopy(Operation& operation, Copy& copy) {
    if (const Address symbol = copy.Symbol()) parts_.launcher.ResolveVariable(PointerTo(symbol));
    // A download waits for the kernels before it, so their faults come before its own.
    if (copy.kind == CopyKind::kDeviceToHost && operation.synchronous && !operation.is_node()) {
      parts_.launcher.Await(operation.stream);
    }
    if (!copy.CountsElements()) return;
    bool is_known = true;
    const auto shape_of = [&](const Region& side) -> std::optional<ArrayShape> {
      if (side.base != Region::Base::kArray) return std::nullopt;
      std::optional<ArrayShape> shape = arrays_.ShapeOf(side.object);
      is_known &= shape.has_value();
      return shape;
    };
    const std::optional<ArrayShape> to = shape_of(copy.destination), from = shape_of(copy.source);
    if (is_known) {
      copy.CountInBytes(to, from);
    } else {
      operation.action = Undecoded{};
    }
  }

  // The runtime wants an attach to name the whole allocation, which to it includes the padding.
  cudaError_t Place(Operation& operation, const PlaceManaged& placement, const Call& call) {
    if (placement.kind == PlaceManaged::Kind::kAttach) {
      const std::optional<ObjectBounds> bounds = parts_.table.BoundsOf(placement.range.begin);
      if (bounds && placement.range == Range{bounds->low, bounds->size & ObjectBounds::kSizeMask}) {
        *operation.size_argument = 0;
      }
    }
    return call.forward();
  }

  // Null if it is not active.
  CUcontext PrimaryContext(CUdevice device) const {
    const Driver& driver = parts_.driver;
    unsigned flags = 0;
    int active = 0;
    CUcontext context = nullptr;
    driver.primary_context_state(device, &flags, &active);
    if (active != 0 && driver.retain_primary_context(&context, device) == CUDA_SUCCESS) {
      driver.release_primary_context(device);
    }
    return context;
  }

  cudaError_t End(Operation& operation, EndContext& end, const Call& call) {
    using enum EndContext::Which;
    const Driver& driver = parts_.driver;
    if (end.which == kCurrent) operation.device = CurrentDevice();
    CUcontext context = end.which == kGiven ? static_cast<CUcontext>(end.context)
                                            : PrimaryContext(operation.device);
    if (end.which == kCurrent) {
      CUcontext current = nullptr;
      driver.current_context(&current);
      end.which = current == nullptr || current == context ? kPrimary : kRuntimeState;
      if (end.which == kRuntimeState) context = current;
    }
    // Kernels write to this until their context is gone.
    std::unique_ptr<ContextState> state;
    if (const ContextScope scope(driver, context); scope.entered()) {
      const uint64_t id = CurrentContextId(driver);
      parts_.launcher.Drain(context);
      parts_.rehearser.ForgetCode();
      // The runtime's modules go in any case, and with them the variables that twins link to.
      if (end.which == kRuntimeState) {
        parts_.launcher.UnloadTwinsOf(id);
      } else {
        state = parts_.launcher.ForgetContext(id);
        parts_.allocator.ForgetContext(id);
        arrays_.ForgetContext(id);
        if (end.which == kPrimary) parts_.table.ForgetPeersOf(operation.device);
      }
    }
    return call.forward();
  }

  const Options& options_;
  Parts parts_;
  Arrays arrays_;
  PointerTables pointer_tables_{parts_.driver};
  const QueryTable<Parts> queries_{Queries()};
};

}  // namespace

absl::StatusOr<std::unique_ptr<Device>> CreateDevice(const DeviceContext& context) {
  absl::StatusOr<Driver> driver = Driver::Open();
  if (!driver.ok()) return driver.status();
  return std::make_unique<GpuDevice>(*std::move(driver), context);
}

}  // namespace cudacheck::gpu
