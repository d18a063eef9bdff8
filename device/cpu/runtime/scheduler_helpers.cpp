// The scheduler's threads. They run host functions and queued work, and tend parked kernels.
#include <pthread.h>
#include <unistd.h>

#include <algorithm>
#include <ctime>

#include "base/assertion.h"
#include "base/own_threads.h"
#include "device/cpu/runtime/scheduler.h"
#include "device/cpu/runtime/thread_states.h"

namespace cudacheck::cpu::cudart {
namespace {

using namespace std::chrono_literals;

constexpr int kMaxHelpers = 64;

// The host changes memory without telling anyone, so parked kernels get turns at intervals, which
// grow while they stay stuck. Only how soon they go on depends on these.
constexpr std::chrono::microseconds kShortestPause = 50us, kLongestPause = 10ms;

// A host function that has used this much of a processor may be spinning until its caller goes on.
constexpr auto kLongestSpin = 100ms;

std::chrono::nanoseconds ProcessorTimeOf(pthread_t thread) {
  clockid_t clock{};
  timespec time{};
  pthread_getcpuclockid(thread, &clock);
  clock_gettime(clock, &time);
  return std::chrono::seconds(time.tv_sec) + std::chrono::nanoseconds(time.tv_nsec);
}

}  // namespace

Scheduler::~Scheduler() {
  const MutexLock lock(mutex_);
  stopping_ = true;
  wanted_.notify_all();
  finished_.wait(mutex_, [&] { return helpers_ == 0; });
}

void Scheduler::WakeHelper() {
  if (ready_.empty() && parked_.empty()) return;
  wanted_.notify_all();
  if (helpers_ > busy_helpers_ || helpers_ == kMaxHelpers) return;
  ++helpers_;
  StartThread("cudacheck-work", [this] { HelperMain(); });
}

void Scheduler::HelperMain() {
  const MutexLock lock(mutex_);
  while (!stopping_) {
    if (!ready_.empty()) {
      RunReady(ready_.extract(ready_.begin()).value());
    } else if (!parked_.empty() && !tending_) {
      TendParked();
    } else {
      idle_helpers_.insert(gettid());
      wanted_.wait(mutex_);
      idle_helpers_.erase(gettid());
    }
  }
  --helpers_;
  finished_.notify_all();
}

void Scheduler::RunReady(TaskId id) {
  Task& task = tasks_.at(id);
  CHECK(task.blockers == 0);
  const Work& work = task.work;
  if (work.As<HostFunction>() == nullptr) return OnStep(id, executor_.Run(work));
  task.helper = {pthread_self(), gettid(), ProcessorTimeOf(pthread_self())};
  ++busy_helpers_;
  WakeHelper();
  mutex_.unlock();
  executor_.Run(work);
  ++returning_helpers_;
  mutex_.lock();
  --returning_helpers_;
  --busy_helpers_;
  OnStep(id, {});
}

// Waiting keeps later work inside its own call. It ends early only by what the function does, not
// by how long a loaded machine takes over it.
void Scheduler::AwaitHostFunction(TaskId id) {
  while (!finished_.wait_for(mutex_, 1ms, [&] { return !tasks_.contains(id); })) {
    const std::optional<Helper>& helper = tasks_.at(id).helper;
    if (!helper) {
      if (helpers_ == busy_helpers_) return;
    } else if ((IsAsleep(helper->id) && returning_helpers_ == 0) ||
               ProcessorTimeOf(helper->thread) - helper->time_at_start > kLongestSpin) {
      return;
    }
  }
}

void Scheduler::TendParked() {
  tending_ = true;
  std::chrono::microseconds pause = kShortestPause;
  while (!stopping_ && ready_.empty() && !parked_.empty()) {
    wanted_.wait_for(mutex_, pause);
    pause = GiveTurns() ? kShortestPause : std::min(2 * pause, kLongestPause);
    if (pause == kLongestPause && IsDeadlock()) {
      const TaskId id = *parked_.begin();
      Task& task = tasks_.at(id);
      OnStep(id, executor_.ReportDeadlock(task.work, std::move(task.parked)));
    }
  }
  tending_ = false;
}

// False if all parked kernels are as stuck as they were.
bool Scheduler::GiveTurns() {
  bool moved = false;
  for (const TaskId id : std::set(parked_)) {
    Task& task = tasks_.at(id);
    Step step = executor_.Resume(task.work, std::move(task.parked));
    moved |= step.parked == nullptr || step.parked->waiting != engine::Waiting::kStillStuck;
    OnStep(id, std::move(step));
  }
  return moved;
}

// The parked kernels are stuck. True if that is for good.
bool Scheduler::IsDeadlock() {
  if (parked_.empty() || !ready_.empty()) return false;
  // A program may leave a kernel that serves the host running at its end. That is no deadlock.
  if (exiting_) return busy_helpers_ == 0 && !tasks_.at(*parked_.begin()).parked->polls_host_memory;
  std::set<pid_t> known = sleepers_;
  known.insert(idle_helpers_.begin(), idle_helpers_.end());
  const uint64_t steps = steps_;
  // A thread that wants the lock would look asleep.
  mutex_.unlock();
  const bool alone = OthersSleepForGood(known);
  mutex_.lock();
  // A thread may have set a flag just before it fell asleep.
  return alone && steps == steps_ && ready_.empty() && !GiveTurns();
}

}  // namespace cudacheck::cpu::cudart
