#include "device/cpu/runtime/runtime.h"

#include "device/cpu/runtime/card.h"

namespace cudacheck::cpu::cudart {

namespace {

// The two APIs share the numbers of their statuses, but only the runtime has those from 9 to 99.
cudaError_t AsStatusOfDriver(cudaError_t status) {
  if (status == cudaErrorInvalidDeviceFunction) return cudaErrorInvalidResourceHandle;
  const bool is_runtimes = status >= cudaErrorInvalidConfiguration && status < cudaErrorNoDevice;
  return is_runtimes ? cudaErrorInvalidValue : status;
}

}  // namespace

engine::EngineSettings EngineSettingsFrom(const Options& options) {
  static constexpr engine::CardModel kCard{card::Attribute, card::ResidentBlocks};
  return {options.detect_races,
          options.detect_uninitialized,
          options.pedantic,
          options.instruction_budget,
          options.cpu_threads,
          &kCard,
          static_cast<int>(options.devices)};
}

Runtime::Runtime(const DeviceContext& context, std::unique_ptr<engine::DeviceMemory> memory)
    : context(context),
      devices(static_cast<int>(context.options.devices)),
      memory(std::move(memory)),
      engine(engine::Engine::Create(EngineSettingsFrom(context.options), *this->memory,
                                    context.stacks, context.observer, context.sink)),
      allocations(*this->memory, context.watch, devices),
      contexts(devices),
      modules(context, *engine, allocations),
      executor(*this->memory, *engine, allocations, context),
      scheduler(mutex, executor, context.sink),
      streams(scheduler, devices) {
  for (int device = 0; device < devices; ++device) {
    cudaMemPool_t pool = pools.Add(std::make_shared<Pool>(Pool{.device = device}));
    cards.push_back({.default_pool = pool, .current_pool = pool});
  }
}

cudaError_t& Runtime::LastError() {
  static constinit thread_local cudaError_t last = cudaSuccess;
  return last;
}

cudaError_t Runtime::Serve(const EntryPoint& entry, Needs needs,
                           absl::FunctionRef<cudaError_t()> call) {
  const MutexLock lock(mutex);
  cudaError_t status = cudaSuccess;
  if (needs != Needs::kNothing) {
    if (!entry.is_of_driver && ChoiceOfThread().context == nullptr)
      contexts.UsePrimary(CurrentDevice());
    status = Executor::InHostFunction() ? cudaErrorNotPermitted : StickyError(CurrentDevice());
  }
  if (status == cudaSuccess && needs == Needs::kNoCapture) status = streams.CheckUnsafeCall();
  if (status == cudaSuccess) status = call();
  if (entry.is_of_driver) return AsStatusOfDriver(status);
  if (status != cudaSuccess && status != cudaErrorNotReady) LastError() = status;
  return status;
}

cudaError_t Runtime::Submit(Stream& stream, Work work, Operation& operation, cudaGraphNode_t node) {
  if (cudaError_t status = streams.CheckUse(stream)) return status;
  if (CapturePoint& point = stream.point; point.capture != nullptr) {
    point.tails = {graphs.AddNode(point.capture->graph, point.tails, std::move(work))};
    return cudaSuccess;
  }
  if (cudaError_t status = StickyError(stream.device)) return status;
  work.device = stream.device;
  if (auto* kernel = std::get_if<LaunchKernel>(&work.action)) kernel->launch.id = ++launches;
  WorkEffect effect = scheduler.Submit(streams.Order(stream), std::move(work));
  effect.node = node;
  if (!effect.footprint.empty() || effect.is_partial || effect.is_unfinished)
    operation.effects.push_back(std::move(effect));
  return operation.host_waits ? Await(stream.frontier, stream.device) : cudaSuccess;
}

void Runtime::DestroyGraph(cudaGraph_t graph) {
  graphs.Destroy(graph);
  for (Address base : allocations.UnusedGraphMemory()) {
    if (!scheduler.IsIdle()) scheduler.AwaitAll();
    allocations.Free(base);
  }
}

cudaError_t Runtime::Record(Event& event, Stream& stream) {
  if (cudaError_t status = streams.CheckUse(stream)) return status;
  event.point = stream.point;
  if (stream.point.capture != nullptr) return cudaSuccess;
  event.time = std::make_shared<std::chrono::steady_clock::time_point>();
  scheduler.Submit(streams.Order(stream),
                   {.action = RecordEvent{}, .time = event.time, .device = stream.device});
  event.frontier = stream.frontier;
  return cudaSuccess;
}

cudaError_t Runtime::Await(const Frontier& frontier, int device) {
  scheduler.Await(frontier);
  cards[device].fault_seen = executor.fault(device) != cudaSuccess;
  return StickyError(device);
}

cudaError_t Runtime::AwaitDevice(int device) {
  scheduler.AwaitEach([&](const Work& work) { return work.Involves(DeviceSet::Of(device)); });
  return Await({}, device);
}

// Pools, their memory and the access to it outlive the context.
cudaError_t Runtime::Reset(int device) {
  if (Executor::InHostFunction()) return cudaErrorNotPermitted;
  const auto is_there = [&](const Work& work) { return work.Involves(DeviceSet::Of(device)); };
  while (scheduler.Has(is_there)) scheduler.AwaitEach(is_there);
  streams.DestroyAllOf(device);
  events.RemoveAllOf(device);
  arrays.RemoveAllOf(device);
  memory->textures.DropAllOf(device);
  allocations.FreeContextsMemory(device);
  allocations.EndPeerAccess(device);
  modules.Reset(device);
  engine->Reset(device);
  executor.shortcuts().ForgetLaunchesUpTo(launches);
  engine->limits(device) = {};
  executor.ClearFault(device);
  cards[device].settings = {};
  cards[device].fault_seen = false;
  return cudaSuccess;
}

cudaError_t Runtime::Unsupported(const std::string& feature) {
  context.sink.ReportGap({"the CPU device does not support " + feature, std::string(kRunOnGpu)});
  return cudaErrorNotSupported;
}

}  // namespace cudacheck::cpu::cudart
