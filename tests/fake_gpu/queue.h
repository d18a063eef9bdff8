// The fake GPU's streams and events, and the launching and capturing of graphs.
#pragma once

#include "tests/fake_gpu/scheduler.h"

namespace cudacheck::fake_gpu {

// The device whose context is current in the calling thread, if any is.
std::optional<int>& ContextDevice();
inline int CurrentDevice() { return ContextDevice().value_or(0); }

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

  int device = CurrentDevice();
  bool blocking = true;
  std::shared_ptr<Task> last;
  CapturePoint capture;
  bool began_capture = false;
};

// Its last record was either a task or in a capture.
struct Event {
  int device = CurrentDevice();
  std::shared_ptr<Task> recorded;
  CapturePoint captured;
};

// The streams of all devices. The handles of default streams stand for those of the current one.
class Queue {
 public:
  explicit Queue(Scheduler& scheduler) : scheduler_(scheduler) {}

  cudaStream_t CreateStream(unsigned flags);
  void DestroyStream(cudaStream_t handle);
  Stream& StreamOf(cudaStream_t handle);

  void Submit(cudaStream_t handle, Action action);
  // In the legacy stream, after all earlier work of these devices and the current one, and before
  // all their later work.
  void SubmitAcross(std::set<int> devices, Action action);
  // The flags can make these nodes of a capture, instead of its edges.
  void Record(Event& event, cudaStream_t handle, unsigned flags = cudaEventRecordDefault);
  void SubmitWait(cudaStream_t handle, Event& event, unsigned flags);
  void Launch(Executable& executable, cudaStream_t handle);

  void BeginCapture(cudaStream_t handle);
  std::unique_ptr<Graph> EndCapture(cudaStream_t handle);

  // These throw Stalled, or the status with which a kernel has killed the context.
  void Await(const Event& event);
  void Await(cudaStream_t handle);

  // Ends the device's streams.
  void Reset(int device);

 private:
  struct DefaultStreams {
    Stream legacy;
    std::map<uint64_t, cudaStream_t> per_thread;  // by the thread's number
    // The last tasks of destroyed blocking streams, which the legacy stream still comes after.
    Tasks orphans;
  };

  DefaultStreams& DefaultsOf(int device);
  bool IsLegacy(const Stream& stream) { return &stream == &DefaultsOf(stream.device).legacy; }
  // What work would come after if it were added to the stream.
  Tasks Predecessors(const Stream& stream);
  std::shared_ptr<Task> Append(Stream& stream, Action action);
  // Gives a task that comes after all of the graph's.
  std::shared_ptr<Task> ScheduleGraph(const Graph& graph, int device,
                                      const std::shared_ptr<Task>& start);
  void Join(Stream& stream, const CapturePoint& point);

  Scheduler& scheduler_;
  std::map<int, DefaultStreams> defaults_;
  std::map<cudaStream_t, std::unique_ptr<Stream>> streams_;
};

}  // namespace cudacheck::fake_gpu
