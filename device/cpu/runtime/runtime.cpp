#include "device/cpu/runtime/runtime.h"

#include "device/cpu/runtime/card.h"

namespace cudacheck::cpu::cudart {

engine::EngineSettings EngineSettingsFrom(const Options& options) {
  static constexpr engine::CardModel kCard{card::Attribute, card::ResidentBlocks};
  return {options.detect_races,       options.detect_uninitialized, options.pedantic,
          options.instruction_budget, options.cpu_threads,          &kCard};
}

Runtime::Runtime(const DeviceContext& context, std::unique_ptr<engine::DeviceMemory> memory)
    : context(context),
      memory(std::move(memory)),
      engine(engine::Engine::Create(EngineSettingsFrom(context.options), *this->memory,
                                    context.stacks, context.observer, context.sink)),
      allocations(*this->memory, context.watch),
      modules(context, *engine, allocations),
      executor(*this->memory, *engine, allocations),
      scheduler(mutex, executor, context.sink),
      streams(scheduler) {}

cudaError_t& Runtime::LastError() {
  static constinit thread_local cudaError_t last = cudaSuccess;
  return last;
}

cudaError_t Runtime::Serve(Needs needs, absl::FunctionRef<cudaError_t()> call) {
  const MutexLock lock(mutex);
  cudaError_t status = cudaSuccess;
  if (needs != Needs::kNothing) {
    status = Executor::InHostFunction() ? cudaErrorNotPermitted : StickyError();
  }
  if (status == cudaSuccess && needs == Needs::kNoCapture) status = streams.CheckUnsafeCall();
  if (status == cudaSuccess) status = call();
  if (status != cudaSuccess && status != cudaErrorNotReady) LastError() = status;
  return status;
}

cudaError_t Runtime::Submit(Stream& stream, Work work, Operation& operation, cudaGraphNode_t node) {
  if (cudaError_t status = streams.CheckUse(stream)) return status;
  if (CapturePoint& point = stream.point; point.capture != nullptr) {
    point.tails = {graphs.AddNode(point.capture->graph, point.tails, std::move(work))};
    return cudaSuccess;
  }
  if (auto* kernel = std::get_if<LaunchKernel>(&work.action)) kernel->launch.id = ++launches;
  WorkEffect effect = scheduler.Submit(streams.Order(stream), std::move(work));
  effect.node = node;
  if (!effect.footprint.empty() || effect.is_partial || effect.is_unfinished)
    operation.effects.push_back(std::move(effect));
  return operation.host_waits ? Await(stream.frontier) : cudaSuccess;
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
  scheduler.Submit(streams.Order(stream), {.action = RecordEvent{}, .time = event.time});
  event.frontier = stream.frontier;
  return cudaSuccess;
}

cudaError_t Runtime::Await(const Frontier& frontier) {
  scheduler.Await(frontier);
  fault_seen = executor.fault() != cudaSuccess;
  return StickyError();
}

cudaError_t Runtime::AwaitDevice() {
  scheduler.AwaitAll();
  return Await({});
}

// Pools and their memory outlive the context.
cudaError_t Runtime::Reset() {
  if (Executor::InHostFunction()) return cudaErrorNotPermitted;
  do {
    scheduler.AwaitAll();
  } while (!scheduler.IsIdle());
  streams.DestroyAll();
  events.Clear();
  allocations.FreeContextsMemory();
  modules.Reset();
  engine->Reset();
  engine->limits() = {};
  settings = {};
  executor.ClearFault();
  fault_seen = false;
  return cudaSuccess;
}

cudaError_t Runtime::Unsupported(const std::string& feature) {
  context.sink.ReportGap({"the CPU device does not support " + feature, std::string(kRunOnGpu)});
  return cudaErrorNotSupported;
}

}  // namespace cudacheck::cpu::cudart
