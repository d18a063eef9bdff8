// Happens-before among the program's work, and what the host knows of it.
//
// The model. Each piece of work is the next of one lane, and each lane has a vector clock. All host
// threads count as one timeline: once any of them has waited for work, that work is *awaited*, and
// comes before all that is submitted later.
//
// Two things can order work in ways that no CUDA call shows. Work may tell the host how far it is,
// as a host function does. What comes before it is then *excused*: it counts as awaited for the
// checks, though it may still run. And work may wait for a flag or for the host. What comes behind
// such a *waiter* is *adrift*: it may really run after anything, so nothing is said about it.
//
// Invariants.
// - A clock that includes a piece of work includes all that happens before it, or that is awaited.
// - Ids only grow, so a clock's entry for a lane that has been reused is an awaited one.
// - `busy_` lists exactly the lanes whose latest work is not awaited.
#pragma once

#include <cstdint>
#include <vector>

#include "analyzer/order/vector_clock.h"
#include "base/stack_depot.h"

namespace cudacheck::order {

// How a report names a lane.
struct LaneName {
  enum class Kind : uint8_t { kLegacy, kPerThread, kBlocking, kNonBlocking, kGraphBranch };

  Kind kind = Kind::kLegacy;
  int16_t device = 0;
  uint32_t number = 0;  // counts from 1 among streams, among threads, or within the graph
  StackId created = StackId::kNone;

  bool WaitsForLegacy() const { return kind == Kind::kPerThread || kind == Kind::kBlocking; }
};

// The caller serialises calls.
class Lanes {
 public:
  explicit Lanes(bool notes_joins) : notes_joins_(notes_joins) {}

  LaneId Open(const LaneName& name);
  // Its work stays pending. False if so many closed lanes were that the oldest had to be awaited.
  bool Close(LaneId lane);
  LaneId LegacyOf(int device);

  // These two references last until the next lane is opened.
  const LaneName& NameOf(LaneId lane) const { return lanes_[lane].name; }
  const VectorClock& ClockOf(LaneId lane) const { return lanes_[lane].clock; }
  Position EndOf(LaneId lane) const { return {lane, lanes_[lane].latest}; }
  const std::vector<LaneId>& busy() const { return busy_; }

  // Makes the lane's next work wait for the clock's.
  void Join(LaneId lane, const VectorClock& clock);
  // The legacy stream and the blocking streams of a device wait for each other.
  void JoinImplicitly(LaneId lane);
  Position Append(LaneId lane);
  // The work that the lane was made to wait for since the last call, if joins are noted.
  std::vector<WorkId> TakeNewlyJoined(LaneId lane) { return std::move(lanes_[lane].newly_joined); }

  void MarkWaiter(Position position);
  bool IsAdrift(const VectorClock& clock) const;

  void Await(const VectorClock& clock);
  void Excuse(const VectorClock& clock);
  void ExcuseUpTo(WorkId work);
  WorkId LastExcused(LaneId lane) const { return lanes_[lane].excused; }
  bool IsExcused(Position position) const { return position.work <= lanes_[position.lane].excused; }
  // Whether the earlier work is certain to be over, or is excused, when work with this clock runs.
  bool Precedes(Position earlier, const VectorClock& clock) const {
    return IsExcused(earlier) || clock.Includes(earlier);
  }

 private:
  struct Lane {
    LaneName name;
    VectorClock clock;
    WorkId latest = 0, awaited = 0, excused = 0;  // what is awaited is excused too
    WorkId first_waiter = 0, last_waiter = 0;     // of those that are not awaited, or 0
    std::vector<WorkId> newly_joined;
  };

  bool IsAwaited(Position position) const { return position.work <= lanes_[position.lane].awaited; }
  bool IsBusy(LaneId lane) const { return !IsAwaited(EndOf(lane)); }

  const bool notes_joins_;
  std::vector<Lane> lanes_;
  std::vector<LaneId> busy_, closed_, spare_;
  std::vector<std::pair<int, LaneId>> legacy_;  // by device
  WorkId last_work_ = 0;
};

}  // namespace cudacheck::order
