#include "device/cpu/runtime/scheduler.h"

#include <unistd.h>

#include <algorithm>

#include "base/function_names.h"

namespace cudacheck::cpu::cudart {
namespace {

constexpr size_t kMaxQueued = 1 << 16;
constexpr std::chrono::seconds kLongWait(4);  // only for a note

}  // namespace

bool Scheduler::HasRun(const Frontier& frontier) const {
  return std::ranges::none_of(frontier, [&](TaskId id) { return tasks_.contains(id); });
}

void Scheduler::Join(Frontier& frontier, const Frontier& other) const {
  if (other.empty() || &other == &frontier) return;
  frontier.insert(frontier.end(), other.begin(), other.end());
  std::ranges::sort(frontier);
  auto end = std::unique(frontier.begin(), frontier.end());
  end = std::remove_if(frontier.begin(), end, [&](TaskId id) { return !tasks_.contains(id); });
  frontier.erase(end, frontier.end());
}

WorkEffect Scheduler::Submit(Frontier& frontier, Work work) {
  if (!HasRun(frontier) || work.As<HostFunction>() != nullptr) {
    const TaskId id = AddTask(frontier, std::move(work));
    const bool is_queued = tasks_.at(id).blockers != 0;
    if (!is_queued) {
      ready_.insert(id);
      WakeHelper();
      AwaitHostFunction(id);
    }
    const bool is_unfinished = is_queued || tasks_.contains(id);
    WaitUntil([&] { return tasks_.size() <= kMaxQueued; });
    return {.is_unfinished = is_unfinished};
  }
  ++steps_;
  Step step = executor_.Run(work);
  if (step.parked == nullptr) return std::move(step.effect);
  OnStep(AddTask(frontier, std::move(work)), std::move(step));
  WakeHelper();
  return {.is_unfinished = true};
}

TaskId Scheduler::AddTask(Frontier& frontier, Work work) {
  const TaskId id = next_id_++;
  Task& task = tasks_[id] = Task{std::move(work)};
  for (TaskId before : std::exchange(frontier, {id})) {
    if (!tasks_.contains(before)) continue;
    tasks_.at(before).blocked.push_back(id);
    ++task.blockers;
  }
  ++unfinished_count_;
  return id;
}

void Scheduler::OnStep(TaskId id, Step step) {
  Task& task = tasks_.at(id);
  if (step.parked != nullptr) {
    task.parked = std::move(step.parked);
    parked_.insert(id);
    return;
  }
  for (TaskId next : task.blocked) {
    if (--tasks_.at(next).blockers == 0) ready_.insert(next);
  }
  parked_.erase(id);
  tasks_.erase(id);
  --unfinished_count_;
  ++steps_;
  sleepers_.clear();
  finished_.notify_all();
}

void Scheduler::WaitUntil(absl::FunctionRef<bool()> done) {
  while (!done()) {
    sleepers_.insert(gettid());
    const bool is_long = finished_.wait_for(mutex_, kLongWait) == std::cv_status::timeout;
    sleepers_.erase(gettid());
    if (!is_long || std::exchange(noted_long_wait_, true)) continue;
    if (parked_.empty()) {
      sink_.Note("still waiting for a host function or stream callback to return");
    } else {
      const Launch& launch = tasks_.at(*parked_.begin()).work.As<LaunchKernel>()->launch;
      sink_.Note("still waiting for the kernel " + KernelName(launch.kernel) +
                 ", which polls memory; unless another thread changes that, it may never end");
    }
  }
}

void Scheduler::Await(const Frontier& frontier) {
  if (frontier.empty()) return;
  const Frontier awaited = frontier;  // the stream moves on while the lock is released
  WaitUntil([&] { return HasRun(awaited); });
}

void Scheduler::AwaitAll() {
  const TaskId end = next_id_;
  WaitUntil([&] { return tasks_.empty() || tasks_.begin()->first >= end; });
}

void Scheduler::AwaitEach(absl::FunctionRef<bool(const Work&)> which) {
  const TaskId end = next_id_;
  WaitUntil([&] {
    return std::none_of(tasks_.begin(), tasks_.lower_bound(end),
                        [&](const auto& task) { return which(task.second.work); });
  });
}

bool Scheduler::Has(absl::FunctionRef<bool(const Work&)> which) const {
  return std::ranges::any_of(tasks_, [&](const auto& task) { return which(task.second.work); });
}

bool Scheduler::AwaitAtExit(std::chrono::milliseconds patience) {
  exiting_ = true;
  return finished_.wait_for(mutex_, patience, [&] { return tasks_.empty(); });
}

}  // namespace cudacheck::cpu::cudart
