// The fake GPU's streams and events, and the launching and capturing of graphs.
//
// Work runs as late as CUDA allows: when the host waits for it, or for work that comes after it.
// So a checker that looks at a kernel's results without waiting finds none.
#pragma once

#include <deque>

#include "tests/fake_gpu/graph.h"

namespace cudacheck::fake_gpu {

// Thrown by a wait for a kernel that never ends.
struct Stalled {};

struct Task {
  Action action;
  std::vector<std::shared_ptr<Task>> after;
  bool done = false;
};

struct Executable {
  std::shared_ptr<Graph> graph;
  std::shared_ptr<Task> last_launch;
};

// A place in a capture: what is captured next depends on these nodes.
struct CapturePoint {
  std::shared_ptr<Graph> graph;  // null outside a capture
  std::vector<const Node*> nodes;
};

struct Stream {
  bool is_capturing() const { return capture.graph != nullptr; }
  unsigned flags() const { return blocking ? cudaStreamDefault : cudaStreamNonBlocking; }

  bool blocking = true;
  std::shared_ptr<Task> last;
  CapturePoint capture;
  bool began_capture = false;
};

// Its last record was either a task or in a capture.
struct Event {
  std::shared_ptr<Task> recorded;
  CapturePoint captured;
};

class Queue {
 public:
  explicit Queue(Hardware& hardware) : hardware_(hardware) {}

  cudaStream_t CreateStream(unsigned flags);
  void DestroyStream(cudaStream_t handle);
  Stream& StreamOf(cudaStream_t handle);

  void Submit(cudaStream_t handle, Action action);
  // The flags can make these nodes of a capture, instead of its edges.
  void Record(Event& event, cudaStream_t handle, unsigned flags = cudaEventRecordDefault);
  void SubmitWait(cudaStream_t handle, Event& event, unsigned flags);
  void Launch(Executable& executable, cudaStream_t handle);

  void BeginCapture(cudaStream_t handle);
  std::unique_ptr<Graph> EndCapture(cudaStream_t handle);

  // These throw Stalled, or the status with which a kernel has killed the context.
  void Await(const Event& event);
  void Await(cudaStream_t handle);
  void AwaitAll();
  void RequireAlive() const { Require(sticky_error_ == cudaSuccess, sticky_error_); }

  void Reset();

 private:
  std::shared_ptr<Task> Append(Stream& stream, Action action);
  std::shared_ptr<Task> Schedule(Action action, std::vector<std::shared_ptr<Task>> after);
  // Gives a task that comes after all of the graph's.
  std::shared_ptr<Task> ScheduleGraph(const Graph& graph, const std::shared_ptr<Task>& start);
  void Join(Stream& stream, const CapturePoint& point);
  // What work would come after if it were added to the stream.
  std::vector<std::shared_ptr<Task>> Predecessors(const Stream& stream) const;
  void Await(const std::vector<std::shared_ptr<Task>>& tasks);
  void Run(Task& task);

  Hardware& hardware_;
  Stream legacy_;
  std::map<cudaStream_t, std::unique_ptr<Stream>> streams_;
  std::map<uint64_t, cudaStream_t> per_thread_;  // by the thread's number
  // The last tasks of destroyed blocking streams, which the legacy stream still comes after.
  std::vector<std::shared_ptr<Task>> orphans_;
  std::deque<std::shared_ptr<Task>> pending_;  // in the order of submission
  cudaError_t sticky_error_ = cudaSuccess;
};

}  // namespace cudacheck::fake_gpu
