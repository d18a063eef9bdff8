#include "device/cpu/runtime/scheduler.h"

#include <unistd.h>

#include <algorithm>

#include "base/assertion.h"
#include "base/function_names.h"
#include "device/cpu/runtime/modules.h"

namespace cudacheck::cpu::cudart {
namespace {

// A driver's queue is about as deep: older work has certainly finished.
constexpr size_t kMaxPending = 1024;
constexpr size_t kMaxQueued = 1 << 16;
constexpr std::chrono::seconds kLongWait(4);  // only for a note

constexpr std::string_view kBesideHost =
    "for work that may talk with the host, or comes before such";

bool SignalsHost(const Work& work) {
  return work.function != nullptr && work.function->facts.signals_host;
}

}  // namespace

bool Scheduler::HasRun(const Frontier& frontier) const {
  return std::ranges::none_of(frontier, [&](TaskId id) { return unfinished_.contains(id); });
}

void Scheduler::Join(Frontier& frontier, const Frontier& other) const {
  if (other.empty() || &other == &frontier) return;
  frontier.insert(frontier.end(), other.begin(), other.end());
  std::ranges::sort(frontier);
  auto end = std::unique(frontier.begin(), frontier.end());
  end = std::remove_if(frontier.begin(), end, [&](TaskId id) { return !tasks_.contains(id); });
  frontier.erase(end, frontier.end());
}

void Scheduler::Submit(Frontier& frontier, Work work, Host host) {
  if (!HasRun(frontier) || work.As<HostFunction>() != nullptr) {
    const TaskId id = AddUnfinished(frontier, std::move(work), host);
    if (tasks_.at(id).blockers == 0) {
      ready_.insert(id);
      WakeHelper();
      AwaitHostFunction(id);
    }
    return WaitUntil([&] { return unfinished_.size() <= kMaxQueued; });
  }
  Step step = Start(frontier, work);
  if (step.parked != nullptr) {
    OnStep(AddUnfinished(frontier, std::move(work), host), std::move(step));
    return WakeHelper();
  }
  if (host == Host::kWaits || step.effect.footprint.empty()) return;
  if (SignalsHost(work)) return watch_.ReportLapse(kBesideHost);
  const SyncWatch::Watched watched = watch_.Add(next_id_, step.effect);
  if (watched == SyncWatch::Watched::kNothing) return;
  if (watched == SyncWatch::Watched::kBytesAndFlag) HandOver(frontier);
  const TaskId id = next_id_++;
  tasks_.emplace(id, Task{std::exchange(frontier, {id})});
  ran_.insert(id);
  ForgetOldest();
}

TaskId Scheduler::AddUnfinished(Frontier& frontier, Work work, Host host) {
  const TaskId id = next_id_++;
  Task& task = tasks_[id] = Task{std::exchange(frontier, {id}), std::move(work), host};
  for (TaskId before : task.after) {
    if (!unfinished_.contains(before)) continue;
    tasks_.at(before).blocked.push_back(id);
    ++task.blockers;
  }
  unfinished_.insert(id);
  ++unfinished_count_;
  return id;
}

Step Scheduler::Start(const Frontier& after, const Work& work) {
  ++steps_;
  // Another thread may hear from the kernel as soon as it runs.
  if (SignalsHost(work)) HandOver(after);
  return executor_.Run(work);
}

// For work that has not ended inside its own call.
void Scheduler::OnStep(TaskId id, Step step) {
  Task& task = tasks_.at(id);
  if (step.parked != nullptr) {
    task.parked = std::move(step.parked);
    if (parked_.insert(id).second) HandOver(task.after);
    return;
  }
  if (task.host == Host::kGoesOn && !step.effect.footprint.empty()) {
    watch_.ReportLapse("for work that had to wait for the host or for later work");
    HandOver(task.after);
  }
  task.work.reset();
  for (TaskId next : std::exchange(task.blocked, {})) {
    if (--tasks_.at(next).blockers == 0) ready_.insert(next);
  }
  parked_.erase(id);
  unfinished_.erase(id);
  --unfinished_count_;
  ran_.insert(id);
  ForgetOldest();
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
      const Launch& launch = tasks_.at(*parked_.begin()).work->As<LaunchKernel>()->launch;
      sink_.Note("still waiting for the kernel " + KernelName(launch.kernel) +
                 ", which polls memory; unless another thread changes that, it may never end");
    }
  }
}

void Scheduler::Await(const Frontier& frontier) {
  if (frontier.empty()) return;
  Frontier awaited = frontier;  // the stream moves on while the lock is released
  WaitUntil([&] { return HasRun(awaited); });
  Retire(std::move(awaited));
}

void Scheduler::AwaitAll() {
  TaskId end = next_id_;
  WaitUntil([&] { return unfinished_.empty() || *unfinished_.begin() >= end; });
  Retire(Frontier(ran_.begin(), ran_.lower_bound(end)));
}

bool Scheduler::AwaitAtExit(std::chrono::milliseconds patience) {
  exiting_ = true;
  return finished_.wait_for(mutex_, patience, [&] { return unfinished_.empty(); });
}

bool Scheduler::Retire(Frontier frontier) {
  bool was_watched = false;
  while (!frontier.empty()) {
    auto task = tasks_.extract(frontier.back());
    frontier.pop_back();
    if (task.empty()) continue;
    CHECK(!unfinished_.contains(task.key()));
    ran_.erase(task.key());
    was_watched |= watch_.Remove(task.key());
    frontier.insert(frontier.end(), task.mapped().after.begin(), task.mapped().after.end());
  }
  return was_watched;
}

void Scheduler::HandOver(const Frontier& frontier) {
  if (Retire(frontier)) watch_.ReportLapse(kBesideHost);
}

void Scheduler::ForgetOldest() {
  while (ran_.size() > kMaxPending) Retire({*ran_.begin()});
  while (ran_.size() > 1 && watch_.IsFull()) {
    if (Retire({*ran_.begin()})) watch_.ReportLapse("for earlier work, as too much was pending");
  }
}

}  // namespace cudacheck::cpu::cudart
