#include "tests/fake_gpu/queue.h"

#include <set>

namespace cudacheck::fake_gpu {
namespace {

// A kernel with this in its name is not run, and is never done.
constexpr char kEndlessMark[] = "neverEnds";

}  // namespace

cudaStream_t Queue::CreateStream(unsigned flags) {
  auto stream = std::make_unique<Stream>(Stream{.blocking = flags != cudaStreamNonBlocking});
  auto* handle = reinterpret_cast<cudaStream_t>(stream.get());
  streams_[handle] = std::move(stream);
  return handle;
}

void Queue::DestroyStream(cudaStream_t handle) {
  Require(streams_.contains(handle), cudaErrorInvalidResourceHandle);
  // The legacy stream still comes after a blocking stream's work.
  if (StreamOf(handle).blocking) Append(legacy_, Nothing{});
  streams_.erase(handle);
}

Stream& Queue::StreamOf(cudaStream_t handle) {
  if (handle == nullptr || handle == cudaStreamLegacy) return legacy_;
  if (handle == cudaStreamPerThread) Lacks("per-thread default streams");
  Require(streams_.contains(handle), cudaErrorInvalidResourceHandle);
  return *streams_.at(handle);
}

std::shared_ptr<Task> Queue::Append(Stream& stream, Action action) {
  Require(stream.capture == nullptr, cudaErrorStreamCaptureUnsupported);
  auto task = std::make_shared<Task>(Task{.action = std::move(action), .after = {stream.last}});
  if (&stream == &legacy_) {
    for (const auto& [handle, other] : streams_) {
      if (other->blocking) task->after.push_back(other->last);
    }
  } else if (stream.blocking) {
    task->after.push_back(legacy_.last);
  }
  pending_.push_back(task);
  return stream.last = task;
}

void Queue::Submit(cudaStream_t handle, Action action) {
  RequireAlive();
  Stream& stream = StreamOf(handle);
  if (stream.capture != nullptr) {
    stream.capture->nodes.push_back({std::move(action)});
  } else {
    Append(stream, std::move(action));
  }
}

void Queue::Record(Event& event, cudaStream_t handle) {
  if (StreamOf(handle).capture != nullptr) Lacks("events in a capture");
  event.recorded = Append(StreamOf(handle), Nothing{});
}

void Queue::SubmitWait(cudaStream_t handle, const Event& event) {
  if (StreamOf(handle).capture != nullptr) Lacks("events in a capture");
  Append(StreamOf(handle), Nothing{})->after.push_back(event.recorded);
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

void Queue::Await(const std::shared_ptr<Task>& task) {
  RequireAlive();
  std::set<const Task*> needed{task.get()};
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

void Queue::Await(cudaStream_t handle) { Await(Append(StreamOf(handle), Nothing{})); }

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
  sticky_error_ = cudaSuccess;
}

}  // namespace cudacheck::fake_gpu
