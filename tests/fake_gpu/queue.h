// The fake GPU's streams, events and graphs.
//
// Work runs as late as CUDA allows: when the host waits for it, or for work that comes after it.
// So a checker that looks at a kernel's results without waiting finds none.
#pragma once

#include <deque>
#include <functional>
#include <list>
#include <variant>

#include "tests/fake_gpu/hardware.h"

namespace cudacheck::fake_gpu {

// Thrown by a wait for a kernel that never ends.
struct Stalled {};

struct Graph;

struct Nothing {};
using HostFunction = std::function<void()>;
struct ChildGraph {
  std::shared_ptr<Graph> graph;
};
struct GraphAllocation {
  Range range;
};
struct GraphFree {
  Address base;
};
using Action = std::variant<Nothing, HostFunction, KernelLaunch, Copy, Set, ChildGraph,
                            GraphAllocation, GraphFree>;

struct Task {
  Action action;
  std::vector<std::shared_ptr<Task>> after;
  bool done = false;
};

struct Node {
  Action action;
  const Node* original = nullptr;  // of a node in an executable graph
  std::vector<void*> arguments;    // for a caller who asks for a kernel's
};

// Nodes run in the order in which they were added, which respects their dependencies. An
// executable graph has the nodes of a child graph in its place.
struct Graph {
  std::list<Node> nodes;
};

struct Stream {
  bool blocking = true;
  std::shared_ptr<Task> last;
  Graph* capture = nullptr;
};

struct Event {
  std::shared_ptr<Task> recorded;
};

class Queue {
 public:
  explicit Queue(Hardware& hardware) : hardware_(hardware) {}

  cudaStream_t CreateStream(unsigned flags);
  void DestroyStream(cudaStream_t handle);
  Stream& StreamOf(cudaStream_t handle);

  void Submit(cudaStream_t handle, Action action);
  void Record(Event& event, cudaStream_t handle);
  void SubmitWait(cudaStream_t handle, const Event& event);

  // These throw Stalled, or the status with which a kernel has killed the context.
  void Await(const std::shared_ptr<Task>& task);
  void Await(cudaStream_t handle);
  void AwaitAll();
  void RequireAlive() const { Require(sticky_error_ == cudaSuccess, sticky_error_); }

  void Reset();

 private:
  std::shared_ptr<Task> Append(Stream& stream, Action action);
  void Run(Task& task);

  Hardware& hardware_;
  Stream legacy_;
  std::map<cudaStream_t, std::unique_ptr<Stream>> streams_;
  std::deque<std::shared_ptr<Task>> pending_;  // in the order of submission
  cudaError_t sticky_error_ = cudaSuccess;
};

}  // namespace cudacheck::fake_gpu
