#include "device/cpu/runtime/runtime.h"

#include <type_traits>

namespace cudacheck::cpu::cudart {
namespace {

Action ActionFor(Work work) {
  return std::visit(
      []<typename Kind>(Kind& kind) -> Action {
        if constexpr (std::is_constructible_v<Action, Kind>) {
          return std::move(kind);
        } else {
          return NoAction{};
        }
      },
      work);
}

}  // namespace

Runtime::Runtime(const DeviceContext& context, std::unique_ptr<engine::DeviceMemory> memory)
    : context(context),
      memory(std::move(memory)),
      engine(
          engine::Engine::Create({context.options.detect_races,
                                  context.options.detect_uninitialized, context.options.pedantic,
                                  context.options.instruction_budget, context.options.cpu_threads},
                                 *this->memory, context.stacks, context.observer, context.sink)),
      allocations(*this->memory, watch),
      modules(context, *engine, allocations, [this] { scheduler.AwaitEngine(); }),
      executor(*this->memory, *engine, allocations),
      scheduler(mutex, executor, allocations, watch, context.sink),
      streams(scheduler) {}

cudaError_t Runtime::Submit(cudaStream_t handle, Work work) {
  std::shared_ptr<Stream> stream = streams.Find(handle);
  if (stream == nullptr) return cudaErrorInvalidResourceHandle;
  if (cudaError_t status = streams.CheckUse(*stream)) return status;
  if (auto* kernel = std::get_if<KernelWork>(&work)) {
    kernel->launch.may_overlap = streams.CanOverlap(*stream);
  }
  if (stream->point.capture != nullptr) {
    Capture(*stream, ActionFor(std::move(work)));
  } else {
    scheduler.Submit(streams.Order(*stream), std::move(work));
  }
  return cudaSuccess;
}

cudaError_t Runtime::SubmitAndWait(cudaStream_t handle, Work work) {
  std::shared_ptr<Stream> stream = streams.Find(handle);
  if (stream == nullptr || stream->point.capture != nullptr) return Submit(handle, std::move(work));
  if (cudaError_t status = streams.CheckUse(*stream)) return status;
  scheduler.Submit(streams.Order(*stream), std::move(work), /*watched=*/false);
  return Await(stream->frontier);
}

void Runtime::Capture(Stream& stream, Action action) {
  CapturePoint& point = stream.point;
  point.tails = {graphs.AddNode(point.capture->graph, point.tails, std::move(action))};
}

void Runtime::DestroyGraph(cudaGraph_t graph) {
  graphs.Destroy(graph);
  for (Address base : graphs.TakeReleased()) {
    if (!scheduler.IsIdle()) scheduler.AwaitAll();
    scheduler.AwaitEngine();
    const Allocation* allocation = allocations.StartingAt(base);
    if (allocation != nullptr && allocation->from_graph) allocations.Free(base);
  }
}

cudaError_t Runtime::RecordEvent(Event& event, Stream& stream) {
  if (cudaError_t status = streams.CheckUse(stream)) return status;
  event.point = stream.point;
  if (stream.point.capture != nullptr) return cudaSuccess;
  event.time = std::make_shared<std::chrono::steady_clock::time_point>();
  scheduler.Submit(streams.Order(stream), StampWork{event.time});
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

void Runtime::Reset() {
  do {
    scheduler.AwaitAll();
  } while (!scheduler.IsIdle());
  streams.DestroyAll();
  events.Clear();
  allocations.FreeAll();
  modules.Reset();
  engine->Reset();
  engine->limits() = {};
  pools = {};
  settings = {};
  executor.ClearFault();
  fault_seen = false;
}

cudaError_t Runtime::Unsupported(const std::string& feature) {
  context.sink.ReportGap({"the CPU device does not support " + feature,
                          "run this program on a GPU, with device=gpu.",
                          {{Role::kHere, Call::Current()->Stack()}}});
  return cudaErrorNotSupported;
}

}  // namespace cudacheck::cpu::cudart
