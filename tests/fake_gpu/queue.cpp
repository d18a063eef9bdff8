#include "tests/fake_gpu/queue.h"

#include <algorithm>
#include <iterator>
#include <set>
#include <utility>

namespace cudacheck::fake_gpu {
namespace {

// Unlike a thread's id, it is never used again. The caller holds the machine's lock.
uint64_t ThreadNumber() {
  static uint64_t threads = 0;
  static thread_local const uint64_t number = ++threads;
  return number;
}

// Whether every node of the capture leads to this point.
bool IsJoined(const CapturePoint& point) {
  std::set<const Node*> leading(point.nodes.begin(), point.nodes.end());
  for (const Node& node : point.graph->nodes) leading.insert(node.after.begin(), node.after.end());
  return leading.size() == point.graph->nodes.size();
}

// A kernel runs on the device that has loaded it. Other work runs where it is sent.
int DeviceFor(const Action& action, int device) {
  const auto* launch = std::get_if<KernelLaunch>(&action);
  return launch != nullptr ? launch->module->device : device;
}

}  // namespace

std::optional<int>& ContextDevice() {
  static thread_local std::optional<int> device;
  return device;
}

Queue::DefaultStreams& Queue::DefaultsOf(int device) {
  return defaults_.try_emplace(device, DefaultStreams{.legacy = {.device = device}}).first->second;
}

cudaStream_t Queue::CreateStream(unsigned flags) {
  auto stream = std::make_unique<Stream>(Stream{.blocking = flags != cudaStreamNonBlocking});
  auto* handle = reinterpret_cast<cudaStream_t>(stream.get());
  streams_[handle] = std::move(stream);
  return handle;
}

void Queue::DestroyStream(cudaStream_t handle) {
  Require(streams_.contains(handle), cudaErrorInvalidResourceHandle);
  const Stream& stream = StreamOf(handle);
  Tasks& orphans = DefaultsOf(stream.device).orphans;
  std::erase_if(orphans, [](const auto& task) { return task == nullptr || task->done; });
  if (stream.blocking) orphans.push_back(stream.last);
  streams_.erase(handle);
}

Stream& Queue::StreamOf(cudaStream_t handle) {
  if (handle == nullptr || handle == cudaStreamLegacy) return DefaultsOf(CurrentDevice()).legacy;
  if (handle == cudaStreamPerThread) {
    cudaStream_t& own = DefaultsOf(CurrentDevice()).per_thread[ThreadNumber()];
    if (own == nullptr) own = CreateStream(cudaStreamDefault);
    handle = own;
  }
  Require(streams_.contains(handle), cudaErrorInvalidResourceHandle);
  return *streams_.at(handle);
}

Tasks Queue::Predecessors(const Stream& stream) {
  const DefaultStreams& defaults = DefaultsOf(stream.device);
  Tasks after{stream.last};
  if (IsLegacy(stream)) {
    after.insert(after.end(), defaults.orphans.begin(), defaults.orphans.end());
    for (const auto& [handle, other] : streams_) {
      if (other->blocking && other->device == stream.device) after.push_back(other->last);
    }
  } else if (stream.blocking) {
    after.push_back(defaults.legacy.last);
  }
  return after;
}

std::shared_ptr<Task> Queue::Append(Stream& stream, Action action) {
  Require(!stream.is_capturing(), cudaErrorStreamCaptureUnsupported);
  return stream.last = scheduler_.Add(stream.device, std::move(action), Predecessors(stream));
}

void Queue::Submit(cudaStream_t handle, Action action) {
  Stream& stream = StreamOf(handle);
  scheduler_.RequireAlive(stream.device);
  Require(DeviceFor(action, stream.device) == stream.device, cudaErrorInvalidResourceHandle);
  if (stream.is_capturing()) {
    stream.capture.nodes = {&stream.capture.graph->Add(std::move(action), stream.capture.nodes)};
  } else {
    Append(stream, std::move(action));
  }
}

void Queue::SubmitAcross(std::set<int> devices, Action action) {
  scheduler_.RequireAlive(CurrentDevice());
  devices.insert(CurrentDevice());
  Tasks after;
  for (const int device : devices)
    std::ranges::copy(scheduler_.PendingOn(device), std::back_inserter(after));
  const std::shared_ptr<Task> task =
      scheduler_.Add(CurrentDevice(), std::move(action), std::move(after));
  for (const int device : devices)
    scheduler_.SetFence(DefaultsOf(device).legacy.last = scheduler_.Add(device, Nothing{}, {task}));
}

void Queue::Record(Event& event, cudaStream_t handle, unsigned flags) {
  Stream& stream = StreamOf(handle);
  Require(event.device == stream.device, cudaErrorInvalidResourceHandle);
  if (flags == cudaEventRecordExternal) {
    Require(stream.is_capturing(), cudaErrorIllegalState);
    return Submit(handle, EventRecord{&event});
  }
  event.recorded = stream.is_capturing() ? nullptr : Append(stream, Nothing{});
  event.captured = stream.capture;
}

void Queue::SubmitWait(cudaStream_t handle, Event& event, unsigned flags) {
  Stream& stream = StreamOf(handle);
  if (flags == cudaEventWaitExternal) {
    Require(stream.is_capturing(), cudaErrorIllegalState);
    Submit(handle, EventWait{&event});
  } else if (event.captured.graph != nullptr) {
    Join(stream, event.captured);
  } else if (stream.is_capturing()) {
    Require(event.recorded == nullptr, cudaErrorStreamCaptureIsolation);
  } else {
    Append(stream, Nothing{})->after.push_back(event.recorded);
  }
}

std::shared_ptr<Task> Queue::ScheduleGraph(const Graph& graph, int device,
                                           const std::shared_ptr<Task>& start) {
  std::map<const Node*, std::shared_ptr<Task>> tasks;
  Tasks all{start};
  for (const Node* node : graph.InOrder()) {
    Tasks after{start};
    for (const Node* dependency : node->after) after.push_back(tasks.at(dependency));
    std::shared_ptr<Task> task =
        scheduler_.Add(DeviceFor(node->action, device), node->action, std::move(after));
    if (const auto* child = std::get_if<ChildGraph>(&node->action)) {
      task = ScheduleGraph(*child->graph, device, task);
    } else if (const auto* wait = std::get_if<EventWait>(&node->action)) {
      task->after.push_back(wait->event->recorded);
    } else if (const auto* record = std::get_if<EventRecord>(&node->action)) {
      record->event->recorded = task;
      record->event->captured = {};
    }
    all.push_back(tasks[node] = task);
  }
  return scheduler_.Add(device, Nothing{}, std::move(all));
}

void Queue::Launch(Executable& executable, cudaStream_t handle) {
  Stream& stream = StreamOf(handle);
  scheduler_.RequireAlive(stream.device);
  const std::shared_ptr<Task> start = Append(stream, Nothing{});
  start->after.push_back(executable.last_launch);
  stream.last = executable.last_launch = ScheduleGraph(*executable.graph, stream.device, start);
}

void Queue::BeginCapture(cudaStream_t handle) {
  Stream& stream = StreamOf(handle);
  Require(!IsLegacy(stream), cudaErrorStreamCaptureUnsupported);
  Require(!stream.is_capturing(), cudaErrorIllegalState);
  stream.capture = {std::make_shared<Graph>()};
  stream.began_capture = true;
}

void Queue::Join(Stream& stream, const CapturePoint& point) {
  // The event's capture must not have ended.
  Require(std::ranges::any_of(
      streams_, [&](const auto& each) { return each.second->capture.graph == point.graph; }));
  Require(!IsLegacy(stream), cudaErrorStreamCaptureImplicit);
  Require(!stream.is_capturing() || stream.capture.graph == point.graph,
          cudaErrorStreamCaptureMerge);
  stream.capture.graph = point.graph;
  for (const Node* node : point.nodes) {
    if (std::ranges::count(stream.capture.nodes, node) == 0) stream.capture.nodes.push_back(node);
  }
}

std::unique_ptr<Graph> Queue::EndCapture(cudaStream_t handle) {
  Stream& stream = StreamOf(handle);
  Require(stream.is_capturing(), cudaErrorIllegalState);
  Require(std::exchange(stream.began_capture, false), cudaErrorStreamCaptureUnmatched);
  const CapturePoint end = stream.capture;
  for (const auto& [other_handle, other] : streams_) {
    if (other->capture.graph == end.graph) other->capture = {};
  }
  Require(IsJoined(end), cudaErrorStreamCaptureUnjoined);
  return std::make_unique<Graph>(std::move(*end.graph));
}

void Queue::Await(const Event& event) {
  Require(event.captured.graph == nullptr, cudaErrorCapturedEvent);
  scheduler_.Await(event.device, {event.recorded});
}

void Queue::Await(cudaStream_t handle) {
  const Stream& stream = StreamOf(handle);
  Require(!stream.is_capturing(), cudaErrorStreamCaptureUnsupported);
  // A blocking stream comes after the legacy one only through the work that it is given.
  scheduler_.Await(stream.device, IsLegacy(stream) ? Predecessors(stream) : Tasks{stream.last});
}

void Queue::Reset(int device) {
  std::erase_if(streams_, [&](const auto& each) { return each.second->device == device; });
  defaults_.erase(device);
}

}  // namespace cudacheck::fake_gpu
