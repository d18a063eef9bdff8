// Decides when and on which thread work runs.
//
// The model. A task is a piece of work that has not ended inside its own call. Each stream and
// event has a *frontier*, which lists the latest tasks before it. Most programs never have a task.
// What the program has waited for is the analyzer's affair.
//
// Work runs at once, inside the call that asks for it, which keeps reports deterministic. Two kinds
// of work may wait for their caller. A kernel that does so comes back *parked*. A host function
// gets a helper thread, and its caller goes on if it sleeps or spins. What depends on either queues
// up. Helpers (scheduler_helpers.cpp) run that, and give parked kernels turns. A stuck kernel is a
// deadlock once no thread is left that could release it.
//
// Invariants:
// - Ids grow in the order of submission, so a task comes only after tasks with lower ids.
// - `ready_` holds the tasks that wait for no other and have not started; `parked_` those that have
//   a parked kernel.
// - Kernels run under the lock, so at most one runs, and no allocation changes meanwhile.
// - The lock is released only to wait, and while a helper runs a host function.
// - Only work that ends inside its own call gives a footprint, so no finding depends on timing.
#pragma once

#include <sys/types.h>

#include <atomic>
#include <chrono>
#include <map>
#include <optional>
#include <set>
#include <vector>

#include "absl/functional/function_ref.h"
#include "base/mutex.h"
#include "device/cpu/runtime/executor.h"
#include "operations/gap.h"

namespace cudacheck::cpu::cudart {

using TaskId = uint64_t;

// The latest tasks before a point in a stream.
using Frontier = std::vector<TaskId>;

// The caller holds `mutex`. Submit and the Await methods may release it for a time.
class Scheduler {
 public:
  Scheduler(Mutex& mutex, Executor& executor, GapSink& sink)
      : mutex_(mutex), executor_(executor), sink_(sink) {}
  ~Scheduler();  // without the lock

  // Runs `work` behind `frontier`, and moves that past it.
  WorkEffect Submit(Frontier& frontier, Work work);
  void Join(Frontier& frontier, const Frontier& other) const;

  bool HasRun(const Frontier& frontier) const;
  void Await(const Frontier& frontier);
  void AwaitAll();
  // Of the work that has been submitted so far.
  void AwaitEach(absl::FunctionRef<bool(const Work&)> which);
  bool Has(absl::FunctionRef<bool(const Work&)> which) const;
  // The program ends, and will release no kernel. False if work is unfinished after `patience`.
  bool AwaitAtExit(std::chrono::milliseconds patience);

  // These need no lock.
  size_t unfinished() const { return unfinished_count_; }
  bool IsIdle() const { return unfinished() == 0; }

 private:
  struct Helper {
    pthread_t thread;
    pid_t id;
    std::chrono::nanoseconds time_at_start;  // of the processor
  };
  struct Task {
    Work work;
    size_t blockers = 0;
    std::vector<TaskId> blocked;
    std::unique_ptr<engine::ParkedKernel> parked;
    std::optional<Helper> helper;  // of a host function, once it has started
  };

  TaskId AddTask(Frontier& frontier, Work work);
  void OnStep(TaskId id, Step step);
  void WaitUntil(absl::FunctionRef<bool()> done);

  // These are in scheduler_helpers.cpp.
  void WakeHelper();
  void HelperMain();
  void RunReady(TaskId id) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void AwaitHostFunction(TaskId id);
  void TendParked() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  bool GiveTurns();
  bool IsDeadlock() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  Mutex& mutex_;
  Executor& executor_;
  GapSink& sink_;

  TaskId next_id_ = 1;
  std::map<TaskId, Task> tasks_;
  std::set<TaskId> ready_, parked_;
  std::atomic<size_t> unfinished_count_ = 0;
  uint64_t steps_ = 0;        // grows whenever work may have changed memory
  std::set<pid_t> sleepers_;  // threads that do nothing until some task ends
  std::set<pid_t> idle_helpers_;
  bool noted_long_wait_ = false, exiting_ = false;

  ConditionVariable finished_, wanted_;
  int helpers_ = 0, busy_helpers_ = 0;
  std::atomic<int> returning_helpers_ = 0;  // their host functions are over; they want the lock
  bool tending_ = false, stopping_ = false;
};

}  // namespace cudacheck::cpu::cudart
