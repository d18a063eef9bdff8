// The work that the fake GPU's devices have been given and have not run yet.
//
// Work runs as late as CUDA allows: when the host waits for it, or for work that comes after it.
// So a checker that looks at a kernel's results without waiting finds none.
#pragma once

#include <deque>

#include "tests/fake_gpu/graph.h"

namespace cudacheck::fake_gpu {

// Thrown by a wait for a kernel that never ends.
struct Stalled {};

struct Task;
using Tasks = std::vector<std::shared_ptr<Task>>;

struct Task {
  int device = 0;
  Action action;
  Tasks after;  // each is null, or was added before this one
  bool done = false;
};

class Scheduler {
 public:
  // Gives the status with which the task kills its device's context, if it does.
  using Runner = std::function<cudaError_t(const Task&)>;
  explicit Scheduler(Runner run) : run_(std::move(run)) {}

  std::shared_ptr<Task> Add(int device, Action action, Tasks after);
  // All later tasks of the device come after this one.
  void SetFence(const std::shared_ptr<Task>& task) { fences_[task->device] = task; }
  Tasks PendingOn(int device) const;

  // These throw Stalled, or the status with which a kernel has killed the device's context.
  void Await(int device, const Tasks& tasks);
  void AwaitAll(int device) { Await(device, PendingOn(device)); }
  void RequireAlive(int device) const;

  // Drops the device's work, and revives its context.
  void Reset(int device);

 private:
  void Run(Task& task);

  Runner run_;
  std::deque<std::shared_ptr<Task>> pending_;  // in the order of submission
  std::map<int, std::shared_ptr<Task>> fences_;
  std::map<int, cudaError_t> sticky_errors_;
};

}  // namespace cudacheck::fake_gpu
