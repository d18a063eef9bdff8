// Decides when and on which thread work runs, and knows what the host has waited for.
//
// Work runs at once, inside the call that asks for it, which keeps reports deterministic. It then
// stays "pending" until the program synchronises with it. Only work that may wait for the caller
// (a host function, or a kernel that can poll host memory) goes to a helper thread. If that does
// not end soon, the caller goes on, and what depends on it queues up.
#pragma once

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <map>
#include <mutex>
#include <optional>
#include <set>
#include <vector>

#include "absl/container/flat_hash_set.h"
#include "device/cpu/runtime/executor.h"
#include "device/cpu/runtime/sync_watch.h"
#include "operations/gap.h"

namespace cudacheck::cpu::cudart {

// The latest pending tasks before a point in a stream.
using Frontier = std::vector<TaskId>;

// The caller holds `mutex`. Submit and the Await methods may release it for a time.
class Scheduler {
 public:
  Scheduler(std::mutex& mutex, Executor& executor, const Allocations& allocations, SyncWatch& watch,
            GapSink& sink);
  ~Scheduler();  // without the lock

  // Runs `work` behind `frontier`, and moves that past it. Unless `watched`, the caller is going to
  // wait for the work.
  void Submit(Frontier& frontier, Work work, bool watched = true);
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
  void Enqueue(Frontier& frontier, Work work, bool watched);
  void AwaitPatiently(TaskId id);
  void Retire(Frontier frontier);
  void ForgetOldest();
  template <typename Done>
  void WaitUntil(Done done, bool needs_engine = false);

  void WakeHelper();
  void HelperMain();
  void RunTask(TaskId id);

  std::mutex& mutex_;
  Executor& executor_;
  const Allocations& allocations_;
  SyncWatch& watch_;
  GapSink& sink_;

  TaskId next_id_ = 1;
  std::map<TaskId, Task> tasks_;
  std::set<TaskId> unfinished_, ready_, ran_;
  std::atomic<size_t> unfinished_count_ = 0;
  const KernelWork* running_kernel_ = nullptr;      // on a helper
  absl::flat_hash_set<const void*> known_waiters_;  // work that outlasted the caller's patience
  bool noted_long_wait_ = false;

  std::condition_variable_any finished_, wanted_;
  int helpers_ = 0, busy_helpers_ = 0;
  bool stopping_ = false;
};

}  // namespace cudacheck::cpu::cudart
