// The order of the program's work, for both devices. It finds the races between streams, and has
// the host kept away from what it has not waited for. lanes.h has the model.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "analyzer/order/graph_plan.h"
#include "analyzer/order/pending_uses.h"
#include "analyzer/order/streams.h"
#include "base/mutex.h"
#include "operations/gap.h"
#include "operations/pending_watch.h"

namespace cudacheck::order {

// What came of submitting work.
struct Submission {
  struct Entry {
    PlacedWork work;
    std::vector<WorkId> waits_for;  // in other lanes
    bool host_waits = false;
  };

  std::vector<Race> races;
  // Only for a timeline. There is one entry for each piece of work, and a graph's launch has one
  // before and one behind those of its nodes.
  std::vector<Entry> entries;
};

// Thread-safe. Only the watch's and the sink's locks are taken after its own. It is never held
// while the program's memory is touched, so the handler of a page fault may take it.
class WorkOrder {
 public:
  struct Settings {
    bool detect_races = true;
    bool timeline = false;
  };

  WorkOrder(Settings settings, PendingWatch& watch, GapSink& sink)
      : settings_(settings), watch_(watch), sink_(sink), lanes_(settings.timeline) {}

  void CreateStream(StreamRef stream, bool is_blocking, StackId stack);
  void DestroyStream(cudaStream_t stream);
  std::optional<LaneName> FindStream(cudaStream_t stream) const;
  void ClearEvent(cudaEvent_t event);
  void CaptureEvent(cudaEvent_t event);
  void ShareEvent(cudaEvent_t event);
  void ForgetGraph(cudaGraphExec_t executable);
  void ForgetAllocation(uint64_t allocation);

  // Whether work in the stream, or in a later one, may have other work beside it.
  bool MayRunSideBySide(StreamRef stream);

  // These two come before work is given to the device, which may run it at once.
  // The work may tell the host that all before it is done.
  void HandOver(StreamRef stream);
  // The call waits for the stream, and may then touch its memory from the host.
  void StopWatching(StreamRef stream);

  Submission Submit(StreamRef stream, const Work& work);
  // `nodes` is parallel to the plan's, or empty if the launch is not followed in detail. `whole`
  // comes behind them.
  Submission SubmitGraph(StreamRef stream, cudaGraphExec_t executable, const GraphPlan& plan,
                         std::span<const Work> nodes, const Work& whole);
  // For what the host does at once, in no stream.
  std::vector<Race> CompareWithHost(const Work& work);

  // What a wait will have waited for. Other threads may add work while it lasts.
  VectorClock ClockOfStream(StreamRef stream);
  VectorClock ClockOfEvent(cudaEvent_t event);
  VectorClock ClockOfDevice(std::optional<int> device);  // or of all
  // Gives the latest work of each lane that is newly awaited, if there is a timeline.
  std::vector<WorkId> Await(const VectorClock& clock);
  // The host has waited for a flag that this work sets.
  void OnPolled(WorkId work);
  // For a call that may have ordered anything.
  void ExcuseAll();

 private:
  struct GraphLanes {
    std::vector<LaneId> branches;
    VectorClock last_launch;
  };

  void Place(LaneId lane, const Work& work, WorkId graph_launch, Submission& submission)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void FindRaces(const PlacedWork& placed, const Work& work, std::vector<Race>& races)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void Watch(const PlacedWork& placed, const Work& work, const VectorClock& before)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  VectorClock ClockOfNextWork(StreamRef stream) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void AwaitLocked(const VectorClock& clock) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void ExcuseAllLocked(std::string_view where) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  // Brings the watch in line with what is excused. A lapse is reported `where` that, and not a
  // wait, is the cause.
  void Settle(std::string_view where = {}) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  // False if nothing that happens before the clock was watched.
  bool Unwatch(const VectorClock& clock) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  bool HasRivals() const ABSL_NO_THREAD_SAFETY_ANALYSIS;  // it reads only an atomic flag
  void LapseOfRaces(std::string_view where) const;
  void LapseOfWatch(std::string_view where) const;

  const Settings settings_;
  PendingWatch& watch_;
  GapSink& sink_;

  mutable Mutex mutex_;
  Lanes lanes_ ABSL_GUARDED_BY(mutex_);
  Streams streams_ ABSL_GUARDED_BY(mutex_){lanes_};
  PendingUses uses_ ABSL_GUARDED_BY(mutex_){lanes_};
  absl::flat_hash_map<cudaGraphExec_t, GraphLanes> graphs_ ABSL_GUARDED_BY(mutex_);
  std::vector<Position> watched_ ABSL_GUARDED_BY(mutex_);  // the oldest first
  // Of each lane, the latest work that is not excused and has uses, and that lacks some.
  VectorClock with_uses_ ABSL_GUARDED_BY(mutex_), partial_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace cudacheck::order
