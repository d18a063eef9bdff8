// From the program's handles of streams and events to lanes and clocks.
#pragma once

#include <atomic>
#include <cstdint>
#include <map>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "analyzer/order/work.h"

namespace cudacheck::order {

// The caller serialises calls, but for those of MayRunSideBySide.
class Streams {
 public:
  explicit Streams(Lanes& lanes) : lanes_(lanes) {}

  void Create(StreamRef stream, bool is_blocking, StackId stack);
  void Destroy(cudaStream_t stream);
  // One that was made unseen counts as blocking, which orders the most.
  LaneId LaneOf(StreamRef stream);
  const LaneName* Find(cudaStream_t stream) const;
  // Whether the program has had two streams that need not wait for each other.
  bool MayRunSideBySide() const { return side_by_side_.load(std::memory_order_relaxed); }

  void Record(cudaEvent_t event, Position position);
  void Clear(cudaEvent_t event);
  // It is recorded in a capture, and so stands for no work that runs.
  void Capture(cudaEvent_t event);
  // Another process may record it.
  void Share(cudaEvent_t event) { events_[event].is_shared = true; }
  struct Event {
    VectorClock clock;
    Position recorded;
    bool is_shared = false, is_captured = false;
  };
  // For the lane's next work.
  const Event& Await(cudaEvent_t event, LaneId lane);
  const Event& Get(cudaEvent_t event) { return events_[event]; }

  NearMiss NearMissOf(Position earlier, LaneId later) const;

  // Says whether pending work had to be given up since the last call, as too many streams had some.
  bool TakeOverflow() { return std::exchange(overflowed_, false); }

 private:
  // A lane's latest wait for an event, and what the event stood for then.
  struct Wait {
    cudaEvent_t event = nullptr;
    Position recorded;
  };

  LaneId Open(LaneName name);
  void Close(LaneId lane);

  Lanes& lanes_;
  absl::flat_hash_map<cudaStream_t, LaneId> created_;
  std::map<std::pair<uint64_t, int>, LaneId> per_thread_;  // by thread and device
  absl::flat_hash_map<cudaEvent_t, Event> events_;
  absl::flat_hash_map<LaneId, Wait> last_waits_;
  uint32_t streams_made_ = 0, threads_seen_ = 0;
  size_t blocking_lanes_ = 0;
  std::atomic<bool> side_by_side_ = false;
  bool overflowed_ = false;
};

}  // namespace cudacheck::order
