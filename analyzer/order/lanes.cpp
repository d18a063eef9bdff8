#include "analyzer/order/lanes.h"

#include <algorithm>

namespace cudacheck::order {
namespace {

// It bounds the size of clocks in a program that keeps making streams and never waits for them.
constexpr size_t kMostClosedLanes = 256;

}  // namespace

LaneId Lanes::Open(const LaneName& name) {
  if (spare_.empty()) {
    spare_.push_back(lanes_.size());
    lanes_.emplace_back();
  }
  const LaneId lane = spare_.back();
  spare_.pop_back();
  lanes_[lane].name = name;
  lanes_[lane].clock.Clear();
  return lane;
}

bool Lanes::Close(LaneId lane) {
  (IsBusy(lane) ? closed_ : spare_).push_back(lane);
  if (closed_.size() <= kMostClosedLanes) return true;
  Await(ClockOf(closed_.front()));
  return false;
}

LaneId Lanes::LegacyOf(int device) {
  for (const auto& [its_device, lane] : legacy_) {
    if (its_device == device) return lane;
  }
  return legacy_.emplace_back(device, Open({.device = static_cast<int16_t>(device)})).second;
}

void Lanes::Join(LaneId lane, const VectorClock& clock) {
  VectorClock& own = lanes_[lane].clock;
  if (&own == &clock) return;
  if (notes_joins_ && !clock.empty()) {
    const Position latest = std::ranges::max(clock, {}, &Position::work);
    if (!IsAwaited(latest) && !own.Includes(latest))
      lanes_[lane].newly_joined.push_back(latest.work);
  }
  own.EraseIf([&](Position position) { return IsAwaited(position); });
  for (const Position position : clock) {
    if (!IsAwaited(position)) own.Include(position);
  }
}

void Lanes::JoinImplicitly(LaneId lane) {
  const LaneName name = NameOf(lane);
  const auto follow = [&](LaneId other) {
    if (IsBusy(other) && !ClockOf(lane).Includes(EndOf(other))) Join(lane, ClockOf(other));
  };
  if (name.WaitsForLegacy()) return follow(LegacyOf(name.device));
  if (name.kind != LaneName::Kind::kLegacy) return;
  for (const LaneId other : busy_) {
    if (NameOf(other).WaitsForLegacy() && NameOf(other).device == name.device) follow(other);
  }
}

Position Lanes::Append(LaneId lane) {
  if (!IsBusy(lane)) busy_.push_back(lane);
  lanes_[lane].latest = ++last_work_;
  lanes_[lane].clock.Include(EndOf(lane));
  return EndOf(lane);
}

void Lanes::MarkWaiter(Position position) {
  Lane& lane = lanes_[position.lane];
  if (lane.first_waiter == 0) lane.first_waiter = position.work;
  lane.last_waiter = position.work;
}

bool Lanes::IsAdrift(const VectorClock& clock) const {
  return std::ranges::any_of(clock, [&](Position position) {
    const WorkId waiter = lanes_[position.lane].first_waiter;
    return waiter != 0 && waiter <= position.work;
  });
}

void Lanes::Await(const VectorClock& clock) {
  for (const Position position : clock) {
    Lane& lane = lanes_[position.lane];
    lane.awaited = std::max(lane.awaited, position.work);
    lane.excused = std::max(lane.excused, position.work);
    // Which work between the first waiter and the last is one too is not kept.
    lane.first_waiter =
        lane.last_waiter <= lane.awaited ? 0 : std::max(lane.first_waiter, lane.awaited + 1);
  }
  std::erase_if(busy_, [&](LaneId lane) { return !IsBusy(lane); });
  std::erase_if(closed_, [&](LaneId lane) {
    if (!IsBusy(lane)) spare_.push_back(lane);
    return !IsBusy(lane);
  });
}

void Lanes::Excuse(const VectorClock& clock) {
  for (const auto [lane, work] : clock) lanes_[lane].excused = std::max(lanes_[lane].excused, work);
}

void Lanes::ExcuseUpTo(WorkId work) {
  for (const LaneId busy : busy_) {
    Lane& lane = lanes_[busy];
    lane.excused = std::max(lane.excused, std::min(lane.latest, work));
  }
}

}  // namespace cudacheck::order
