#include "analyzer/order/streams.h"

#include <algorithm>

namespace cudacheck::order {
namespace {

// The end of a thread is not seen, so the streams of the oldest are given up.
constexpr size_t kMostThreads = 1024;

}  // namespace

LaneId Streams::Open(LaneName name) {
  if (!name.WaitsForLegacy() || name.device != 0 || ++blocking_lanes_ > 1) side_by_side_ = true;
  const LaneId lane = lanes_.Open(name);
  last_waits_.erase(lane);
  return lane;
}

void Streams::Close(LaneId lane) {
  // While its work is pending, the next stream may run beside that.
  if (lanes_.IsExcused(lanes_.EndOf(lane)) && !side_by_side_) --blocking_lanes_;
  overflowed_ |= !lanes_.Close(lane);
}

void Streams::Create(StreamRef stream, bool is_blocking, StackId stack) {
  Destroy(stream.handle);
  created_[stream.handle] =
      Open({is_blocking ? LaneName::Kind::kBlocking : LaneName::Kind::kNonBlocking,
            static_cast<int16_t>(stream.device), ++streams_made_, stack});
}

void Streams::Destroy(cudaStream_t stream) {
  if (const auto entry = created_.extract(stream)) Close(entry.mapped());
}

const LaneName* Streams::Find(cudaStream_t stream) const {
  const auto found = created_.find(stream);
  return found != created_.end() ? &lanes_.NameOf(found->second) : nullptr;
}

LaneId Streams::LaneOf(StreamRef stream) {
  if (stream.handle == cudaStreamLegacy) {
    if (stream.device != 0) side_by_side_ = true;
    return lanes_.LegacyOf(stream.device);
  }
  if (stream.handle != cudaStreamPerThread) {
    if (const auto found = created_.find(stream.handle); found != created_.end())
      return found->second;
    Create(stream, /*is_blocking=*/true, StackId::kNone);
    return created_[stream.handle];
  }
  const std::pair key(stream.thread, stream.device);
  if (const auto found = per_thread_.find(key); found != per_thread_.end()) return found->second;
  if (per_thread_.size() == kMostThreads) {
    const LaneId oldest = per_thread_.extract(per_thread_.begin()).mapped();
    overflowed_ |= !lanes_.IsExcused(lanes_.EndOf(oldest));
    lanes_.Await(lanes_.ClockOf(oldest));
    Close(oldest);
  }
  return per_thread_[key] = Open(
             {LaneName::Kind::kPerThread, static_cast<int16_t>(stream.device), ++threads_seen_});
}

void Streams::Record(cudaEvent_t event, Position position) {
  Event& known = events_[event];
  known.clock = lanes_.ClockOf(position.lane);
  known.recorded = position;
  known.is_captured = false;
}

void Streams::Capture(cudaEvent_t event) {
  Clear(event);
  events_[event].is_captured = true;
}

void Streams::Clear(cudaEvent_t event) { events_.erase(event); }

const Streams::Event& Streams::Await(cudaEvent_t event, LaneId lane) {
  const Event& known = Get(event);
  last_waits_[lane] = {event, known.recorded};
  return known;
}

NearMiss Streams::NearMissOf(Position earlier, LaneId later) const {
  const auto is_behind = [&](const Event& event) { return event.clock.Includes(earlier); };
  if (const auto wait = last_waits_.find(later); wait != last_waits_.end()) {
    const auto event = events_.find(wait->second.event);
    if (event != events_.end() && is_behind(event->second)) return NearMiss::kAwaitedEarly;
    const Position recorded = wait->second.recorded;
    // In a loop, a wait from an earlier round says nothing about this one.
    const bool is_recent = recorded.work != 0 && !lanes_.IsExcused(recorded);
    if (is_recent && recorded.lane == earlier.lane &&
        std::ranges::none_of(events_, [&](const auto& entry) { return is_behind(entry.second); })) {
      return NearMiss::kRecordedEarly;
    }
  }
  const bool has_event = std::ranges::any_of(events_, [&](const auto& entry) {
    return entry.second.recorded.lane == earlier.lane && is_behind(entry.second);
  });
  return has_event ? NearMiss::kNotAwaited : NearMiss::kNone;
}

}  // namespace cudacheck::order
