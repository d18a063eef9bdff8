#include "tests/fake_gpu/queue.h"

#include <algorithm>
#include <set>
#include <utility>

namespace cudacheck::fake_gpu {
namespace {

// A kernel with this in its name is not run, and is never done.
constexpr char kEndlessMark[] = "neverEnds";

// Unlike a thread's id, it is never used again. The caller holds the card's lock.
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

}  // namespace

cudaStream_t Queue::CreateStream(unsigned flags) {
  auto stream = std::make_unique<Stream>(Stream{.blocking = flags != cudaStreamNonBlocking});
  auto* handle = reinterpret_cast<cudaStream_t>(stream.get());
  streams_[handle] = std::move(stream);
  return handle;
}

void Queue::DestroyStream(cudaStream_t handle) {
  Require(streams_.contains(handle), cudaErrorInvalidResourceHandle);
  std::erase_if(orphans_, [](const auto& task) { return task == nullptr || task->done; });
  if (StreamOf(handle).blocking) orphans_.push_back(StreamOf(handle).last);
  streams_.erase(handle);
}

Stream& Queue::StreamOf(cudaStream_t handle) {
  if (handle == nullptr || handle == cudaStreamLegacy) return legacy_;
  if (handle == cudaStreamPerThread) {
    cudaStream_t& own = per_thread_[ThreadNumber()];
    if (own == nullptr) own = CreateStream(cudaStreamDefault);
    handle = own;
  }
  Require(streams_.contains(handle), cudaErrorInvalidResourceHandle);
  return *streams_.at(handle);
}

std::shared_ptr<Task> Queue::Schedule(Action action, std::vector<std::shared_ptr<Task>> after) {
  return pending_.emplace_back(std::make_shared<Task>(Task{std::move(action), std::move(after)}));
}

std::vector<std::shared_ptr<Task>> Queue::Predecessors(const Stream& stream) const {
  std::vector<std::shared_ptr<Task>> after{stream.last};
  if (&stream == &legacy_) {
    after.insert(after.end(), orphans_.begin(), orphans_.end());
    for (const auto& [handle, other] : streams_) {
      if (other->blocking) after.push_back(other->last);
    }
  } else if (stream.blocking) {
    after.push_back(legacy_.last);
  }
  return after;
}

std::shared_ptr<Task> Queue::Append(Stream& stream, Action action) {
  Require(!stream.is_capturing(), cudaErrorStreamCaptureUnsupported);
  return stream.last = Schedule(std::move(action), Predecessors(stream));
}

void Queue::Submit(cudaStream_t handle, Action action) {
  RequireAlive();
  Stream& stream = StreamOf(handle);
  if (stream.is_capturing()) {
    stream.capture.nodes = {&stream.capture.graph->Add(std::move(action), stream.capture.nodes)};
  } else {
    Append(stream, std::move(action));
  }
}

void Queue::Record(Event& event, cudaStream_t handle, unsigned flags) {
  Stream& stream = StreamOf(handle);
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

std::shared_ptr<Task> Queue::ScheduleGraph(const Graph& graph, const std::shared_ptr<Task>& start) {
  std::map<const Node*, std::shared_ptr<Task>> tasks;
  std::vector<std::shared_ptr<Task>> all{start};
  for (const Node* node : graph.InOrder()) {
    std::vector<std::shared_ptr<Task>> after{start};
    for (const Node* dependency : node->after) after.push_back(tasks.at(dependency));
    std::shared_ptr<Task> task = Schedule(node->action, std::move(after));
    if (const auto* child = std::get_if<ChildGraph>(&node->action)) {
      task = ScheduleGraph(*child->graph, task);
    } else if (const auto* wait = std::get_if<EventWait>(&node->action)) {
      task->after.push_back(wait->event->recorded);
    } else if (const auto* record = std::get_if<EventRecord>(&node->action)) {
      record->event->recorded = task;
      record->event->captured = {};
    }
    all.push_back(tasks[node] = task);
  }
  return Schedule(Nothing{}, std::move(all));
}

void Queue::Launch(Executable& executable, cudaStream_t handle) {
  RequireAlive();
  Stream& stream = StreamOf(handle);
  const std::shared_ptr<Task> start = Append(stream, Nothing{});
  start->after.push_back(executable.last_launch);
  stream.last = executable.last_launch = ScheduleGraph(*executable.graph, start);
}

void Queue::BeginCapture(cudaStream_t handle) {
  Stream& stream = StreamOf(handle);
  Require(&stream != &legacy_, cudaErrorStreamCaptureUnsupported);
  Require(!stream.is_capturing(), cudaErrorIllegalState);
  stream.capture = {std::make_shared<Graph>()};
  stream.began_capture = true;
}

void Queue::Join(Stream& stream, const CapturePoint& point) {
  // The event's capture must not have ended.
  Require(std::ranges::any_of(
      streams_, [&](const auto& each) { return each.second->capture.graph == point.graph; }));
  Require(&stream != &legacy_, cudaErrorStreamCaptureImplicit);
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

void Queue::Run(Task& task) {
  if (const auto* launch = std::get_if<KernelLaunch>(&task.action)) {
    if (launch->function->name.find(kEndlessMark) != std::string::npos) throw Stalled();
    sticky_error_ = hardware_.Run(*launch);
  } else if (const auto* copy = std::get_if<Copy>(&task.action)) {
    hardware_.Run(*copy);
  } else if (const auto* set = std::get_if<Set>(&task.action)) {
    hardware_.Run(*set);
  } else if (const auto* function = std::get_if<HostFunction>(&task.action)) {
    (*function)();
  }
  task = {.done = true};
}

void Queue::Await(const std::vector<std::shared_ptr<Task>>& tasks) {
  RequireAlive();
  std::set<const Task*> needed;
  for (const std::shared_ptr<Task>& task : tasks) needed.insert(task.get());
  for (auto each = pending_.rbegin(); each != pending_.rend(); ++each) {
    if (!needed.contains(each->get())) continue;
    for (const std::shared_ptr<Task>& earlier : (*each)->after) needed.insert(earlier.get());
  }
  for (const std::shared_ptr<Task>& each : pending_) {
    if (needed.contains(each.get()) && !each->done) Run(*each);
    RequireAlive();
  }
  std::erase_if(pending_, [](const std::shared_ptr<Task>& each) { return each->done; });
}

void Queue::Await(const Event& event) {
  Require(event.captured.graph == nullptr, cudaErrorCapturedEvent);
  Await(std::vector{event.recorded});
}

void Queue::Await(cudaStream_t handle) {
  const Stream& stream = StreamOf(handle);
  Require(!stream.is_capturing(), cudaErrorStreamCaptureUnsupported);
  // A blocking stream comes after the legacy one only through the work that it is given.
  Await(&stream == &legacy_ ? Predecessors(stream) : std::vector{stream.last});
}

void Queue::AwaitAll() {
  RequireAlive();
  for (; !pending_.empty(); pending_.pop_front()) {
    if (!pending_.front()->done) Run(*pending_.front());
    RequireAlive();
  }
}

void Queue::Reset() {
  for (const std::shared_ptr<Task>& task : pending_) *task = {.done = true};
  pending_.clear();
  streams_.clear();
  per_thread_.clear();
  sticky_error_ = cudaSuccess;
}

}  // namespace cudacheck::fake_gpu
