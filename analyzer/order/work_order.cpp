#include "analyzer/order/work_order.h"

#include <algorithm>
#include <limits>

#include "analyzer/finding.h"
#include "base/assertion.h"
#include "base/range_set.h"

namespace cudacheck::order {
namespace {

// A driver's queue is about as deep: older work has certainly finished.
constexpr size_t kMostWatched = 1024;
constexpr size_t kMostWatchedRanges = 1 << 16;  // of one use

constexpr std::string_view kBesideHost =
    "for work that may talk with the host, or comes before such";
constexpr std::string_view kBehindWaiter =
    "for work that may wait for the host or for later work, or comes behind such";
constexpr std::string_view kTooMuch = "for earlier work, as too much was pending";
constexpr std::string_view kUnknownCall = "for work before a call whose waits are not known";

bool TouchesHostMemory(const Work& work) {
  return std::ranges::any_of(work.uses, &AllocationUse::is_host_visible);
}

}  // namespace

void WorkOrder::LapseOfRaces(std::string_view where) const {
  sink_.ReportLapse({NameOf(Check::kStreamRace), where});
}

void WorkOrder::LapseOfWatch(std::string_view where) const {
  sink_.ReportLapse({NameOf(Check::kMissingSync), where});
}

bool WorkOrder::HasRivals() const { return settings_.detect_races && streams_.MayRunSideBySide(); }

void WorkOrder::CreateStream(StreamRef stream, bool is_blocking, StackId stack) {
  const MutexLock lock(mutex_);
  streams_.Create(stream, is_blocking, stack);
}

void WorkOrder::DestroyStream(cudaStream_t stream) {
  const MutexLock lock(mutex_);
  streams_.Destroy(stream);
  if (streams_.TakeOverflow()) Settle(kTooMuch);
}

std::optional<LaneName> WorkOrder::FindStream(cudaStream_t stream) const {
  const MutexLock lock(mutex_);
  const LaneName* name = streams_.Find(stream);
  return name != nullptr ? std::optional(*name) : std::nullopt;
}

void WorkOrder::ClearEvent(cudaEvent_t event) {
  const MutexLock lock(mutex_);
  streams_.Clear(event);
}

void WorkOrder::CaptureEvent(cudaEvent_t event) {
  const MutexLock lock(mutex_);
  streams_.Capture(event);
}

void WorkOrder::ShareEvent(cudaEvent_t event) {
  const MutexLock lock(mutex_);
  streams_.Share(event);
}

void WorkOrder::ForgetGraph(cudaGraphExec_t executable) {
  const MutexLock lock(mutex_);
  const auto graph = graphs_.extract(executable);
  if (graph.empty()) return;
  bool kept_all = true;
  for (const LaneId branch : graph.mapped().branches) kept_all &= lanes_.Close(branch);
  if (!kept_all) Settle(kTooMuch);
}

void WorkOrder::ForgetAllocation(uint64_t allocation) {
  const MutexLock lock(mutex_);
  uses_.Forget(allocation);
}

bool WorkOrder::MayRunSideBySide(StreamRef stream) {
  // These streams come into being by their first use.
  if (!HasRivals() && (stream.handle == cudaStreamPerThread || stream.device != 0)) {
    const MutexLock lock(mutex_);
    streams_.LaneOf(stream);
  }
  return HasRivals();
}

VectorClock WorkOrder::ClockOfNextWork(StreamRef stream) {
  const LaneId lane = streams_.LaneOf(stream);
  lanes_.JoinImplicitly(lane);
  return lanes_.ClockOf(lane);
}

void WorkOrder::HandOver(StreamRef stream) {
  const MutexLock lock(mutex_);
  lanes_.Excuse(ClockOfNextWork(stream));
  Settle(kBesideHost);
}

void WorkOrder::StopWatching(StreamRef stream) {
  const MutexLock lock(mutex_);
  if (!watched_.empty()) Unwatch(ClockOfNextWork(stream));
}

Submission WorkOrder::Submit(StreamRef stream, const Work& work) {
  Submission submission;
  const MutexLock lock(mutex_);
  // Such a wait only draws the stream into the capture.
  if (work.awaits != nullptr && streams_.Get(work.awaits).is_captured) return submission;
  Place(streams_.LaneOf(stream), work, /*graph_launch=*/0, submission);
  if (streams_.TakeOverflow()) Settle(kTooMuch);
  return submission;
}

Submission WorkOrder::SubmitGraph(StreamRef stream, cudaGraphExec_t executable,
                                  const GraphPlan& plan, std::span<const Work> nodes,
                                  const Work& whole) {
  CHECK(nodes.empty() || nodes.size() == plan.steps.size());
  Submission submission;
  const MutexLock lock(mutex_);
  const LaneId lane = streams_.LaneOf(stream);
  GraphLanes& graph = graphs_[executable];
  // The launches of one graph follow each other, whatever their streams.
  lanes_.Join(lane, graph.last_launch);
  Place(lane, {.name = whole.name}, /*graph_launch=*/0, submission);
  const WorkId launch = lanes_.EndOf(lane).work;

  // The first branch is the stream itself, so a graph without others needs no lane.
  while (!nodes.empty() && graph.branches.size() + 1 < plan.branches()) {
    graph.branches.push_back(
        lanes_.Open({LaneName::Kind::kGraphBranch, lanes_.NameOf(lane).device,
                     static_cast<uint32_t>(graph.branches.size() + 2), whole.name.stack}));
  }
  const auto lane_of = [&](uint32_t node) {
    const uint32_t branch = plan.steps[node].branch;
    return branch == 0 ? lane : graph.branches[branch - 1];
  };
  const VectorClock start = lanes_.ClockOf(lane);
  std::vector<VectorClock> clocks(plan.branches() > 1 ? nodes.size() : 0);
  for (uint32_t node = 0; node < nodes.size(); ++node) {
    if (!clocks.empty()) {
      if (plan.steps[node].after.empty()) lanes_.Join(lane_of(node), start);
      for (const uint32_t before : plan.steps[node].after)
        lanes_.Join(lane_of(node), clocks[before]);
    }
    Place(lane_of(node), nodes[node], launch, submission);
    if (!clocks.empty()) clocks[node] = lanes_.ClockOf(lane_of(node));
  }
  for (uint32_t node = 0; node < clocks.size(); ++node) {
    if (!plan.steps[node].has_successor) lanes_.Join(lane, clocks[node]);
  }
  Place(lane, whole, /*graph_launch=*/0, submission);
  graph.last_launch = lanes_.ClockOf(lane);
  return submission;
}

void WorkOrder::Place(LaneId lane, const Work& work, WorkId graph_launch, Submission& submission) {
  if (graph_launch == 0) lanes_.JoinImplicitly(lane);
  // Most launches and copies are no more than a step of their lane.
  if (work.IsPlain() && !settings_.timeline) {
    const Position position = lanes_.Append(lane);
    if (work.host_waits != HostWaits::kNo) {
      AwaitLocked(lanes_.ClockOf(lane));
    } else if (work.is_partial && settings_.detect_races) {
      with_uses_.Include(position);
      partial_.Include(position);
    }
    return;
  }
  if (work.awaits != nullptr) {
    const Streams::Event& event = streams_.Await(work.awaits, lane);
    lanes_.Join(lane, event.clock);
    if (event.is_shared) ExcuseAllLocked(kUnknownCall);
  }
  for (const AllocationUse& use : work.uses) {
    for (const LaneId other : uses_.LanesSharingFlags(use, lanes_.ClockOf(lane)))
      lanes_.Join(lane, lanes_.ClockOf(other));
  }
  const VectorClock before = lanes_.ClockOf(lane);
  const PlacedWork placed{work.name, lanes_.Append(lane), lanes_.NameOf(lane), graph_launch};
  if (settings_.timeline) {
    submission.entries.push_back(
        {placed, lanes_.TakeNewlyJoined(lane), work.host_waits == HostWaits::kForAll});
  }
  if (work.records != nullptr) streams_.Record(work.records, placed.position);
  if (work.host_waits == HostWaits::kForEarlierWork) AwaitLocked(before);

  const bool is_adrift = lanes_.IsAdrift(before);
  const bool has_uses = !work.uses.empty() || work.is_partial;
  if (is_adrift || work.is_waiter) {
    if (has_uses && HasRivals()) LapseOfRaces(kBehindWaiter);
  } else if (settings_.detect_races) {
    FindRaces(placed, work, submission.races);
  }
  if (work.is_waiter) lanes_.MarkWaiter(placed.position);
  if (work.host_waits == HostWaits::kForAll) return AwaitLocked(lanes_.ClockOf(lane));

  if (has_uses && !is_adrift && settings_.detect_races) {
    for (const AllocationUse& use : work.uses) uses_.Add(placed, use);
    with_uses_.Include(placed.position);
    if (work.is_partial) partial_.Include(placed.position);
  }
  if (work.tells_host) {
    lanes_.Excuse(lanes_.ClockOf(lane));
    Settle(kBesideHost);
  } else if (work.may_set_flag && Unwatch(before)) {
    LapseOfWatch(kBesideHost);
  }
  if (!work.is_watched || !TouchesHostMemory(work)) return;
  if (is_adrift || work.tells_host) return LapseOfWatch(is_adrift ? kBehindWaiter : kBesideHost);
  Watch(placed, work, before);
}

void WorkOrder::FindRaces(const PlacedWork& placed, const Work& work, std::vector<Race>& races) {
  static const VectorClock* const kNothing = new VectorClock;
  const bool is_in_lane = placed.position.work != 0;
  const VectorClock& clock = is_in_lane ? lanes_.ClockOf(placed.position.lane) : *kNothing;
  bool is_complete = true;
  for (const AllocationUse& use : work.uses) {
    const PendingUses::Comparison comparison = uses_.Compare(placed, use, clock);
    is_complete &= comparison.is_complete;
    for (const Race& found : comparison.races) {
      Race& race = races.emplace_back(found);
      if (!is_in_lane) continue;
      const LaneId own = placed.position.lane;
      race.epoch =
          std::max(lanes_.LastExcused(own), lanes_.LastExcused(race.earlier.position.lane));
      race.near_miss = streams_.NearMissOf(race.earlier.position, own);
    }
  }
  if (!is_complete) LapseOfRaces(kTooMuch);
  const auto is_unordered = [&](Position position) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_) {
    return !lanes_.Precedes(position, clock);
  };
  if (!work.uses.empty() && std::ranges::any_of(partial_, is_unordered)) {
    LapseOfRaces("for a kernel of whose accesses only a part was recorded");
    partial_.EraseIf(is_unordered);
  }
}

std::vector<Race> WorkOrder::CompareWithHost(const Work& work) {
  std::vector<Race> races;
  const MutexLock lock(mutex_);
  if (settings_.detect_races) FindRaces({.name = work.name}, work, races);
  return races;
}

void WorkOrder::Watch(const PlacedWork& placed, const Work& work, const VectorClock& before) {
  HostVisibleUse visible{.stack = work.name.stack};
  if (work.name.kind == WorkName::Kind::kKernel) visible.kernel = work.name.name;
  bool is_complete = true;
  for (const auto& [allocation, is_host_visible, use] : work.uses) {
    // The host may be meant to set a polled flag meanwhile.
    if (!is_host_visible || use.kind == UseKind::kPoll) continue;
    std::vector<Range>& ranges = use.kind == UseKind::kRead ? visible.read : visible.written;
    const size_t most = ranges.size() + kMostWatchedRanges;
    is_complete &= use.bytes.ForEachRange([&](Range range) {
      if (ranges.size() < most) ranges.push_back(range);
      return ranges.back() == range;
    });
  }
  if (!is_complete) LapseOfWatch("for the rest of a finely strided access");
  MergeRanges(visible.read);
  MergeRanges(visible.written);
  const PendingWatch::Watched watched = watch_.Add(placed.position.work, visible);
  if (watched == PendingWatch::Watched::kNothing) return;
  if (watched == PendingWatch::Watched::kBytesAndFlag && Unwatch(before)) LapseOfWatch(kBesideHost);
  watched_.push_back(placed.position);
  while (watched_.size() > kMostWatched || (watched_.size() > 1 && watch_.IsFull())) {
    if (watch_.Remove(watched_.front().work) && watched_.size() <= kMostWatched)
      LapseOfWatch(kTooMuch);
    watched_.erase(watched_.begin());
  }
}

bool WorkOrder::Unwatch(const VectorClock& clock) {
  bool was_watched = false;
  std::erase_if(watched_, [&](Position position) {
    mutex_.AssumeHeld();
    if (!lanes_.Precedes(position, clock)) return false;
    was_watched |= watch_.Remove(position.work);
    return true;
  });
  return was_watched;
}

void WorkOrder::Settle(std::string_view where) {
  const auto is_excused = [&](Position position) {
    mutex_.AssumeHeld();
    return lanes_.IsExcused(position);
  };
  if (with_uses_.empty() && watched_.empty()) return;
  const bool had_uses = std::ranges::any_of(with_uses_, is_excused);
  with_uses_.EraseIf(is_excused);
  partial_.EraseIf(is_excused);
  const bool was_watched = Unwatch({});
  if (where.empty()) return;
  if (had_uses && HasRivals()) LapseOfRaces(where);
  if (was_watched) LapseOfWatch(where);
}

VectorClock WorkOrder::ClockOfStream(StreamRef stream) {
  const MutexLock lock(mutex_);
  // A blocking stream waits for the legacy one only once it is given work.
  return stream.handle == cudaStreamLegacy ? ClockOfNextWork(stream)
                                           : lanes_.ClockOf(streams_.LaneOf(stream));
}

VectorClock WorkOrder::ClockOfEvent(cudaEvent_t event) {
  const MutexLock lock(mutex_);
  const Streams::Event& known = streams_.Get(event);
  if (known.is_shared) ExcuseAllLocked(kUnknownCall);
  return known.clock;
}

VectorClock WorkOrder::ClockOfDevice(std::optional<int> device) {
  VectorClock clock;
  const MutexLock lock(mutex_);
  for (const LaneId lane : lanes_.busy()) {
    if (!device) {
      clock.Include(lanes_.EndOf(lane));
    } else if (lanes_.NameOf(lane).device == *device) {
      for (const Position position : lanes_.ClockOf(lane)) clock.Include(position);
    }
  }
  return clock;
}

std::vector<WorkId> WorkOrder::Await(const VectorClock& clock) {
  std::vector<WorkId> newly_awaited;
  const MutexLock lock(mutex_);
  for (const Position position : clock) {
    if (settings_.timeline && !lanes_.IsExcused(position)) newly_awaited.push_back(position.work);
  }
  AwaitLocked(clock);
  return newly_awaited;
}

void WorkOrder::AwaitLocked(const VectorClock& clock) {
  const bool was_adrift = lanes_.IsAdrift(clock);
  lanes_.Await(clock);
  Settle();
  // The waiter may have waited for any other work.
  if (was_adrift) ExcuseAllLocked(kBehindWaiter);
}

void WorkOrder::OnPolled(WorkId work) {
  const MutexLock lock(mutex_);
  lanes_.ExcuseUpTo(work);
  Settle();
}

void WorkOrder::ExcuseAll() {
  const MutexLock lock(mutex_);
  ExcuseAllLocked(kUnknownCall);
}

void WorkOrder::ExcuseAllLocked(std::string_view where) {
  lanes_.ExcuseUpTo(std::numeric_limits<WorkId>::max());
  Settle(where);
}

}  // namespace cudacheck::order
