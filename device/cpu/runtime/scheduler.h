// Decides when and on which thread work runs, and knows what the host has waited for.
//
// The model. A task is one piece of work. It is *unfinished* until it has run, and then *pending*
// until the host has waited for it or for a task that comes after it; only then is it retired and
// forgotten. While a task is pending, the watch keeps the host away from the bytes that it used.
// Happens-before is kept as frontiers: each stream and event lists the latest tasks before it, and
// each task the frontier that it was submitted behind.
//
// Work runs at once, inside the call that asks for it, which keeps reports deterministic. Only work
// that may wait for the caller goes to a helper thread: a host function, or a kernel that can poll
// host memory. If that does not end soon, the caller goes on, and what depends on it queues up.
//
// Invariants:
// - Ids grow in the order of submission, so a task comes only after tasks with lower ids.
// - Every task is in exactly one of `unfinished_` and `ran_`. `ready_` holds the unfinished tasks
//   that wait for no other and have not started.
// - At most one kernel runs, and no allocation changes meanwhile.
// - The lock is released only to wait, and while a helper runs work that may wait for the caller.
#pragma once

#include <atomic>
#include <chrono>
#include <map>
#include <optional>
#include <set>
#include <vector>

#include "absl/container/flat_hash_set.h"
#include "base/mutex.h"
#include "device/cpu/runtime/executor.h"
#include "device/cpu/runtime/sync_watch.h"
#include "operations/gap.h"

namespace cudacheck::cpu::cudart {

// The latest pending tasks before a point in a stream.
using Frontier = std::vector<TaskId>;

// The caller holds `mutex`. Submit and the Await methods may release it for a time.
class Scheduler {
 public:
  Scheduler(Mutex& mutex, Executor& executor, const Allocations& allocations, SyncWatch& watch,
            GapSink& sink);
  ~Scheduler();  // without the lock

  // Runs `work` behind `frontier`, and moves that past it.
  void Submit(Frontier& frontier, Work work, Host host = Host::kGoesOn);
  void Join(Frontier& frontier, const Frontier& other) const;

  bool HasRun(const Frontier& frontier) const;
  // After these, the host may touch what the work used.
  void Await(const Frontier& frontier);
  void AwaitAll();

  // Waits until no kernel runs.
  void AwaitEngine();
  // False if work is still unfinished after `patience`.
  bool AwaitIdle(std::chrono::milliseconds patience);

  // Needs no lock.
  bool IsIdle() const { return unfinished_count_ == 0; }

 private:
  struct Task {
    Frontier after;
    std::optional<Work> work;  // empty once it has run
    bool watched = true;
    size_t blockers = 0;
    std::vector<TaskId> blocked;
  };

  bool MayWaitForCaller(const Work& work) const;
  bool CanStart(const Work& work) const;
  void Enqueue(Frontier& frontier, Work work, Host host);
  void AwaitPatiently(TaskId id);
  void Retire(Frontier frontier);
  void ForgetOldest();
  enum class Awaited : uint8_t { kTasks, kEngine };
  template <typename Done>
  void WaitUntil(Done done, Awaited awaited = Awaited::kTasks);

  void WakeHelper();
  void HelperMain();
  void RunTask(TaskId id);

  Mutex& mutex_;
  Executor& executor_;
  const Allocations& allocations_;
  SyncWatch& watch_;
  GapSink& sink_;

  TaskId next_id_ = 1;
  std::map<TaskId, Task> tasks_;
  std::set<TaskId> unfinished_, ready_, ran_;
  std::atomic<size_t> unfinished_count_ = 0;
  const LaunchKernel* running_kernel_ = nullptr;    // on a helper
  absl::flat_hash_set<const void*> known_waiters_;  // work that outlasted the caller's patience
  bool noted_long_wait_ = false;

  ConditionVariable finished_, wanted_;
  int helpers_ = 0, busy_helpers_ = 0;
  bool stopping_ = false;
};

}  // namespace cudacheck::cpu::cudart
