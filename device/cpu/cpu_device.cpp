#include "device/cpu/cpu_device.h"

#include <atomic>
#include <chrono>

#include "base/overloaded.h"
#include "device/cpu/api/api.h"
#include "device/cpu/runtime/runtime.h"

namespace cudacheck::cpu {
namespace {

using namespace cudart;

// How long an exit waits for work that the program left running.
constexpr std::chrono::seconds kExitPatience{5};

Needs NeedsOf(const Operation& operation) {
  if (operation.As<EndContext>() || operation.As<LoadModule>()) return Needs::kNothing;
  const bool changes_memory = operation.As<Allocate>() || operation.As<Free>();
  return changes_memory && operation.synchronous && !operation.is_node() ? Needs::kNoCapture
                                                                         : Needs::kContext;
}

// What names a stream or memory finds its context there.
bool NeedsCurrentContext(const Operation& operation) {
  if (!operation.call.from_driver || operation.is_node()) return false;
  if (const auto* allocate = operation.As<Allocate>())
    return operation.synchronous && !allocate->is_reservation;
  const auto* wait = operation.As<HostWait>();
  const bool is_work = operation.As<Copy>() || operation.As<Fill>() || operation.As<LaunchKernel>();
  return (is_work && operation.stream == cudaStreamLegacy) ||
         (wait != nullptr && wait->target == HostWait::Target::kDevice);
}

QueryTable<Runtime> AllQueries() {
  QueryTable<Runtime> table{
      ArrayCalls(),    CaptureCalls(), ContextCalls(),      DeviceCalls(),    EventCalls(),
      FunctionCalls(), GraphCalls(),   GraphLaunchCalls(),  GraphNodeCalls(), ManagedCalls(),
      MemoryCalls(),   ModuleCalls(),  PeerCalls(),         PointerCalls(),   PoolCalls(),
      StreamCalls(),   TextureCalls(), VirtualMemoryCalls()};
  AddDriverAliases(table);
  return table;
}

class CpuDevice final : public Device {
 public:
  CpuDevice(const DeviceContext& context, std::unique_ptr<engine::DeviceMemory> memory)
      : runtime_(context, std::move(memory)) {}

  std::string_view Name() const override { return "cpu"; }
  std::string Description() const override { return "the emulated CPU device"; }
  bool IsReal() const override { return false; }
  int DeviceCount() const override { return runtime_.devices; }

  void Prepare(Operation& operation) override {
    const auto* end = operation.As<EndContext>();
    if (end == nullptr || end->which != EndContext::Which::kPrimary)
      operation.device = CurrentDevice();
    auto* launch = operation.As<LaunchKernel>();
    auto* copy = operation.As<Copy>();
    const bool counts_elements = copy != nullptr && copy->CountsElements();
    const Address symbol = copy != nullptr ? copy->Symbol() : 0;
    const auto* run = operation.As<RunRoutine>();
    const bool may_be_captured = operation.MayBeCaptured();
    if (launch == nullptr && run == nullptr && symbol == 0 && !counts_elements && !may_be_captured)
      return;
    if (run != nullptr) RoutineRunner::Preload(*run->routine);
    const MutexLock lock(runtime_.mutex);
    if (counts_elements) CountInBytes(runtime_, *copy);
    if (Range range; symbol != 0)
      runtime_.modules.FindVariable(PointerTo(symbol), operation.device, range);
    if (Function* function = nullptr; launch != nullptr) {
      runtime_.modules.FindFunction(launch->function, operation.call.runtime_version,
                                    operation.device, function);
      launch->Bind(function != nullptr ? function->known : nullptr);
    }
    const auto stream = may_be_captured ? runtime_.streams.Find(operation.stream) : nullptr;
    if (stream != nullptr && stream->point.capture != nullptr) {
      operation.edit = {.kind = NodeEdit::Kind::kCapture, .graph = stream->point.capture->graph};
    }
    // Queued work may yet change the tables.
    if (run != nullptr && !operation.is_node() && runtime_.scheduler.IsIdle())
      runtime_.executor.routines().ReadTables(*run->routine, operation.device);
  }

  int CurrentDevice() override { return cudart::CurrentDevice(); }

  cudaError_t Execute(std::span<Operation> operations, const Call& call) override {
    for (Operation& operation : operations) {
      if (operation.As<Undecoded>() && !operation.is_node()) return Lack(call);
      if (const auto* unload = operation.As<UnloadModule>()) return Unload(*unload->module);
      const cudaError_t status =
          runtime_.Serve(call.entry, NeedsOf(operation), [&] { return PerformLocked(operation); });
      if (status != cudaSuccess) return status;
    }
    return cudaSuccess;
  }

  cudaError_t Query(const Call& call, const Arguments& arguments) override {
    const Row* row = queries_.Find(call.entry);
    return row != nullptr ? row->answer(runtime_, call, arguments) : Lack(call);
  }

  void SetLastError(const Library&, cudaError_t status) override { Runtime::LastError() = status; }

  std::optional<MemoryKind> Classify(Address address) override {
    const std::optional<engine::ObjectView> object = runtime_.allocations.ObjectAt(address);
    if (!object) return std::nullopt;
    const MutexLock lock(runtime_.mutex);
    const Allocation* allocation = runtime_.allocations.StartingAt(object->range.begin);
    return allocation == nullptr || allocation->mapped ? std::optional(object->kind) : std::nullopt;
  }

  bool Reaches(int device, Address address) override {
    const std::optional<engine::ObjectView> object = runtime_.allocations.ObjectAt(address);
    const MutexLock lock(runtime_.mutex);
    const Allocation* allocation =
        object ? runtime_.allocations.StartingAt(object->range.begin) : nullptr;
    return allocation == nullptr || runtime_.allocations.UsersOf(*allocation).Has(device);
  }

  LaunchLimits LimitsOf(const KnownKernel* kernel) override {
    const MutexLock lock(runtime_.mutex);
    const Function* function = runtime_.modules.FunctionOf(kernel, CurrentDevice());
    return function != nullptr ? function->Limits() : LaunchLimits{};
  }

  std::vector<GraphNode> NodesOf(cudaGraph_t graph) override {
    const MutexLock lock(runtime_.mutex);
    std::vector<GraphNode> nodes;
    const Graph* known = runtime_.graphs.Find(graph);
    for (cudaGraphNode_t handle : known != nullptr ? known->nodes : Nodes()) {
      const Node& node = *runtime_.graphs.Find(handle);
      nodes.push_back({handle,
                       {.action = node.work.action,
                        .call = {.stack = node.work.stack},
                        .device = node.work.RunsOn()},
                       node.dependencies});
    }
    return nodes;
  }

  bool SeesEveryAccess() const override { return true; }

  std::optional<Definedness> DefinednessOf(Range range, IsExcused is_excused) override {
    // The copy, or the kernel before it, may be waiting in a queue, or may have been skipped.
    if (!runtime_.context.options.detect_uninitialized || !runtime_.scheduler.IsIdle() ||
        runtime_.executor.HasAnyFault()) {
      return std::nullopt;
    }
    return runtime_.memory->DefinednessOf(range, is_excused);
  }

  std::optional<Range> WrittenBehind(Range allocation) override {
    return runtime_.allocations.WrittenBehind(allocation);
  }

  void AddPoolBlock(Range block) override {
    const MutexLock lock(runtime_.mutex);
    runtime_.memory->AddPoolBlock(block);
  }
  void RemovePoolBlock(Address base) override {
    const MutexLock lock(runtime_.mutex);
    runtime_.memory->RemovePoolBlock(base);
  }

  void Drain() override {
    exiting_ = true;
    if (runtime_.scheduler.IsIdle()) return;
    const MutexLock lock(runtime_.mutex);
    // A host function that ends the program holds up what is queued behind it.
    if (Executor::InHostFunction() ? runtime_.scheduler.unfinished() > 1
                                   : !runtime_.scheduler.AwaitAtExit(kExitPatience)) {
      runtime_.context.sink.ReportGap(WorkStillRunning());
    }
  }

  DeviceSummary Summary() const override {
    DeviceSummary summary;
    const Options& options = runtime_.context.options;
    if (!options.detect_races) summary.checks_not_run = {Check::kStreamRace, Check::kDataRace};
    if (!options.detect_uninitialized) summary.checks_not_run.push_back(Check::kUninitializedRead);
    return summary;
  }

  ShortcutTotals Shortcuts() const override { return runtime_.executor.shortcuts().Totals(); }

 private:
  cudaError_t PerformLocked(Operation& operation) {
    if (cudaError_t status =
            NeedsCurrentContext(operation) ? RequireContext(runtime_) : cudaSuccess)
      return status;
    if (operation.is_node() && operation.edit.kind != NodeEdit::Kind::kCapture) {
      return EditGraph(runtime_, operation);
    }
    return std::visit(Overloaded{
                          [&](Nothing&) { return operation.malformed; },
                          [&](LoadModule& load) {
                            return runtime_.modules.Initialize(*load.module, operation.device);
                          },
                          [&](auto& action) {
                            if constexpr (requires { Perform(runtime_, operation, action); }) {
                              return Perform(runtime_, operation, action);
                            } else {
                              return PerformInStream(runtime_, operation);
                            }
                          },
                      },
                      operation.action);
  }

  cudaError_t Unload(const Registration& module) {
    const MutexLock lock(runtime_.mutex);
    // At exit, unloading would only cost time, and take memory from threads that still run.
    if (!exiting_) runtime_.scheduler.AwaitAll();
    if (!exiting_ && runtime_.scheduler.IsIdle()) runtime_.modules.Unload(module);
    return cudaSuccess;
  }

  cudaError_t Lack(const Call& call) {
    runtime_.context.sink.ReportGap(
        {"the CPU device does not have " + std::string(call.entry.name), std::string(kRunOnGpu)});
    return cudaErrorNotSupported;
  }

  Runtime runtime_;
  const QueryTable<Runtime> queries_ = AllQueries();
  std::atomic<bool> exiting_ = false;
};

}  // namespace

bool HasQuery(std::string_view name) { return AllQueries().Has(name); }

absl::StatusOr<std::unique_ptr<Device>> CreateDevice(const DeviceContext& context) {
  auto memory = engine::DeviceMemory::Create(EngineSettingsFrom(context.options), context.observer);
  if (!memory.ok()) return memory.status();
  return std::make_unique<CpuDevice>(context, *std::move(memory));
}

}  // namespace cudacheck::cpu
