#include "device/cpu/runtime/scheduler.h"

#include <algorithm>

#include "base/assertion.h"
#include "base/own_threads.h"
#include "device/cpu/runtime/modules.h"

namespace cudacheck::cpu::cudart {
namespace {

using namespace std::chrono_literals;

// A driver's queue is about as deep: older work has certainly finished.
constexpr size_t kMaxPending = 1024;
constexpr size_t kMaxQueued = 1 << 16;
constexpr int kMaxHelpers = 64;

// How long a caller waits before it assumes that the work is waiting for the caller in turn.
constexpr auto kPatience = 100ms;
constexpr auto kLongWait = 4s;

const void* IdentityOf(const Work& work) {
  const auto* host = work.As<HostFunction>();
  if (host == nullptr) return work.function;
  return host->function != nullptr ? reinterpret_cast<const void*>(host->function)
                                   : reinterpret_cast<const void*>(host->callback);
}

}  // namespace

Scheduler::Scheduler(Mutex& mutex, Executor& executor, const Allocations& allocations,
                     SyncWatch& watch, GapSink& sink)
    : mutex_(mutex), executor_(executor), allocations_(allocations), watch_(watch), sink_(sink) {}

Scheduler::~Scheduler() {
  const MutexLock lock(mutex_);
  stopping_ = true;
  wanted_.notify_all();
  finished_.wait(mutex_, [&] { return helpers_ == 0; });
}

bool Scheduler::MayWaitForCaller(const Work& work) const {
  if (work.function == nullptr) return work.As<HostFunction>() != nullptr;
  return work.function->facts.host_contact != ptx::HostContact::kNone &&
         allocations_.HostSharesMemory();
}

bool Scheduler::CanStart(const Work& work) const {
  return running_kernel_ == nullptr ||
         !(work.As<LaunchKernel>() || work.As<Allocate>() || work.As<Free>());
}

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
  if (!HasRun(frontier) || !CanStart(work) || MayWaitForCaller(work)) {
    Enqueue(frontier, std::move(work), host);
    return;
  }
  Effect effect = executor_.Run(work);
  if (host == Host::kWaits || !watch_.Add(next_id_, effect.footprint, effect.kernel, effect.stack))
    return;
  TaskId id = next_id_++;
  tasks_.emplace(id, Task{std::exchange(frontier, {id})});
  ran_.insert(id);
  ForgetOldest();
}

void Scheduler::Enqueue(Frontier& frontier, Work work, Host host) {
  TaskId id = next_id_++;
  bool can_start = CanStart(work);
  Task& task = tasks_[id] =
      Task{std::exchange(frontier, {id}), std::move(work), host == Host::kGoesOn};
  for (TaskId before : task.after) {
    if (!unfinished_.contains(before)) continue;
    tasks_.at(before).blocked.push_back(id);
    ++task.blockers;
  }
  unfinished_.insert(id);
  ++unfinished_count_;
  if (task.blockers == 0) {
    ready_.insert(id);
    WakeHelper();
    if (can_start) AwaitPatiently(id);
  }
  WaitUntil([&] { return unfinished_.size() <= kMaxQueued; });
}

void Scheduler::AwaitPatiently(TaskId id) {
  const std::optional<Work>& work = tasks_.at(id).work;
  const void* identity = work ? IdentityOf(*work) : nullptr;
  const bool unlikely = work && work->function != nullptr &&
                        work->function->facts.host_contact == ptx::HostContact::kUnlikely;
  const auto finished = [&] { return !unfinished_.contains(id); };
  if (unlikely) {
    // Such a kernel is most likely just slow, and leaving it would make the verdict depend on load.
    do {
      if (finished_.wait_for(mutex_, kPatience, finished)) return;
    } while (!executor_.KernelWaitsForHost());
  } else if (!known_waiters_.contains(identity) &&
             finished_.wait_for(mutex_, kPatience, finished)) {
    return;
  }
  // The host may now be talking with the work, which makes touching its memory legal.
  tasks_.at(id).watched = false;
  if (!unlikely) known_waiters_.insert(identity);
}

template <typename Done>
void Scheduler::WaitUntil(Done done, Awaited awaited) {
  while (!done() && !finished_.wait_for(mutex_, kLongWait, done)) {
    if (running_kernel_ == nullptr) {
      if (std::exchange(noted_long_wait_, true)) continue;
      sink_.Note("still waiting for a host function or stream callback to return");
    } else if ((awaited == Awaited::kEngine || !ready_.empty()) && executor_.KernelWaitsForHost()) {
      // On a GPU, what waits here would run beside the kernel, and might be what releases it.
      sink_.ReportGap(
          {"a kernel keeps polling memory while another kernel or an allocation waits "
           "for it to end: the CPU device runs one kernel at a time",
           std::string(kRunOnGpu),
           {{Role::kLaunched, running_kernel_->launch.stack}}});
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

void Scheduler::AwaitEngine() {
  WaitUntil([&] { return running_kernel_ == nullptr; }, Awaited::kEngine);
}

bool Scheduler::AwaitIdle(std::chrono::milliseconds patience) {
  return finished_.wait_for(mutex_, patience, [&] { return unfinished_.empty(); });
}

void Scheduler::Retire(Frontier frontier) {
  while (!frontier.empty()) {
    auto task = tasks_.extract(frontier.back());
    frontier.pop_back();
    if (task.empty()) continue;
    CHECK(!unfinished_.contains(task.key()));
    ran_.erase(task.key());
    watch_.Remove(task.key());
    frontier.insert(frontier.end(), task.mapped().after.begin(), task.mapped().after.end());
  }
}

void Scheduler::ForgetOldest() {
  while (ran_.size() > kMaxPending || (ran_.size() > 1 && watch_.IsFull())) Retire({*ran_.begin()});
}

void Scheduler::WakeHelper() {
  if (ready_.empty()) return;
  if (helpers_ == busy_helpers_ && helpers_ < kMaxHelpers) {
    ++helpers_;
    StartThread("cudacheck-work", [this] { HelperMain(); });
  }
  wanted_.notify_one();
}

void Scheduler::HelperMain() {
  const MutexLock lock(mutex_);
  while (!stopping_) {
    auto next = std::ranges::find_if(ready_, [&](TaskId id) {
      const std::optional<Work>& work = tasks_.at(id).work;
      return work && CanStart(*work);
    });
    if (next == ready_.end()) {
      wanted_.wait(mutex_);
    } else {
      RunTask(ready_.extract(next).value());
    }
  }
  --helpers_;
  finished_.notify_all();
}

void Scheduler::RunTask(TaskId id) {
  mutex_.AssumeHeld();
  Task& task = tasks_.at(id);
  CHECK(task.work.has_value() && task.blockers == 0 && CanStart(*task.work));
  const Work& work = *task.work;
  Effect effect;
  if (MayWaitForCaller(work)) {
    const auto* kernel = work.As<LaunchKernel>();
    if (kernel != nullptr) running_kernel_ = kernel;
    // The host may learn from this work that what came before it is done.
    if (kernel == nullptr || work.function->facts.host_contact == ptx::HostContact::kLikely)
      Retire(task.after);
    ++busy_helpers_;
    WakeHelper();
    mutex_.unlock();
    effect = executor_.Run(work);
    mutex_.lock();
    --busy_helpers_;
    if (kernel != nullptr) running_kernel_ = nullptr;
  } else {
    effect = executor_.Run(work);
  }
  if (task.watched) watch_.Add(id, effect.footprint, effect.kernel, effect.stack);
  task.work.reset();
  for (TaskId next : std::exchange(task.blocked, {})) {
    if (--tasks_.at(next).blockers == 0) ready_.insert(next);
  }
  unfinished_.erase(id);
  --unfinished_count_;
  ran_.insert(id);
  ForgetOldest();
  finished_.notify_all();
}

}  // namespace cudacheck::cpu::cudart
