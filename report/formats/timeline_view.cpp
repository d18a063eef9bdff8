#include "report/formats/timeline_view.h"

#include <algorithm>
#include <set>

#include "absl/strings/str_format.h"
#include "base/function_names.h"
#include "base/text.h"
#include "report/text_format.h"

namespace cudacheck::report {
namespace {

constexpr char kHostLane[] = "the host";
constexpr size_t kOverviewEvents = 200, kOverviewLanes = 17, kOverviewLives = 30;
constexpr size_t kCloseUpLanes = 9, kCloseUpLives = 6;
constexpr size_t kCallsBefore = 6, kCallsAfter = 3, kCallsBeforeInLane = 2;

}  // namespace

IndexedTimeline::IndexedTimeline(const Timeline& timeline)
    : timeline_(timeline), lanes_{kHostLane} {
  std::set<std::string> known = {kHostLane};
  for (size_t i = 0; i < events().size(); ++i) {
    const TimelineRecord& event = events()[i];
    if (event.work != 0) event_by_work_.try_emplace(event.work, i);
    if (known.insert(LaneOf(event)).second) lanes_.push_back(LaneOf(event));
    if (event.what == "allocate") lives_.try_emplace(event.allocation, TimelineView::Life{i});
    const auto life = lives_.find(event.allocation);
    if (event.what == "free" && life != lives_.end() && !life->second.freed) life->second.freed = i;
  }
}

std::optional<size_t> IndexedTimeline::EventOf(uint64_t work) const {
  const auto entry = event_by_work_.find(work);
  return entry != event_by_work_.end() ? std::optional(entry->second) : std::nullopt;
}

RacingPair IndexedTimeline::PairOf(const Timeline::Mark& mark) const {
  RacingPair pair{.finding = mark.finding};
  for (const uint64_t work : mark.work) {
    const std::optional<size_t> event = EventOf(work);
    if (event && pair.events.size() < 2) pair.events.push_back(*event);
  }
  std::ranges::sort(pair.events);
  return pair;
}

// Where there are too many, the lanes with a race keep their rows, and then the earliest.
void IndexedTimeline::ChooseLanes(const std::vector<RacingPair>& pairs, size_t most,
                                  TimelineView& view) const {
  std::set<std::string> used = {kHostLane}, chosen = {kHostLane};
  for (const size_t event : view.events) used.insert(LaneOf(events()[event]));
  // A shared row for a single lane would save no room.
  if (used.size() == most + 1) ++most;
  const auto choose = [&](const std::string& lane) {
    if (chosen.size() < most && used.contains(lane)) chosen.insert(lane);
  };
  for (const RacingPair& pair : pairs) {
    for (const size_t event : pair.events) choose(LaneOf(events()[event]));
  }
  for (const std::string& lane : lanes_) {
    choose(lane);
    if (chosen.contains(lane)) view.lanes.push_back(lane);
  }
  view.folded_lanes = used.size() - chosen.size();
}

void IndexedTimeline::ChooseLives(size_t most, TimelineView& view) const {
  std::set<uint64_t> named;
  for (const size_t event : view.events) {
    const auto life = lives_.find(events()[event].allocation);
    if (life == lives_.end() || !named.insert(life->first).second) continue;
    if (view.lives.size() < most) view.lives.push_back(life->second);
  }
  std::ranges::sort(view.lives, {}, &TimelineView::Life::allocated);
  view.lives_left_out = named.size() - view.lives.size();
}

TimelineView IndexedTimeline::Overview(const std::vector<RacingPair>& pairs) const {
  TimelineView view;
  for (size_t i = 0; i < std::min(events().size(), kOverviewEvents); ++i) view.events.push_back(i);
  ChooseLanes(pairs, kOverviewLanes, view);
  ChooseLives(kOverviewLives, view);
  return view;
}

TimelineView IndexedTimeline::CloseUp(const RacingPair& pair) const {
  std::set<size_t> chosen;
  for (const size_t centre : pair.events) {
    const TimelineRecord& racer = events()[centre];
    const size_t end = std::min(centre + kCallsAfter + 1, events().size());
    for (size_t i = centre - std::min(centre, kCallsBefore); i < end; ++i) {
      // Next to calls that were not recorded, the next record may be of a much later call.
      const uint64_t number = events()[i].number;
      if (number + kCallsBefore >= racer.number && number <= racer.number + kCallsAfter)
        chosen.insert(i);
    }
    // A wait that was meant to prevent the race would be among the stream's own last calls.
    size_t wanted = kCallsBeforeInLane;
    for (size_t i = centre; i > 0 && wanted > 0; --i) {
      if (events()[i].number != events()[i - 1].number + 1) break;
      if (events()[i - 1].stream != racer.stream) continue;
      chosen.insert(i - 1);
      --wanted;
    }
  }
  TimelineView view{.events = {chosen.begin(), chosen.end()}};
  ChooseLanes({pair}, kCloseUpLanes, view);
  ChooseLives(kCloseUpLives, view);
  return view;
}

std::string LaneOf(const TimelineRecord& event) {
  if (!event.stream.empty()) return Printable(event.stream);
  // The records of cudacheck 0.1.0 name no streams.
  const bool is_work = event.what == "launch" || event.what == "copy" || event.what == "set";
  return is_work ? "the device" : kHostLane;
}

std::string Describe(const TimelineRecord& event) {
  const std::string label = Abbreviate(event.label);
  // For the other kinds, the label is the name of the call, which says it all.
  const bool names_kind = label.empty() || (event.what != "other" && event.what != "record" &&
                                            event.what != "wait" && event.what != "host function");
  const std::string text = names_kind ? event.what + (label.empty() ? "" : " " + label) : label;
  return event.bytes == 0 ? text : text + ", " + Counted(event.bytes, "byte");
}

std::string DescribeInFull(const TimelineRecord& event) {
  return absl::StrFormat("call %d: %s%s at %s", event.number, Describe(event),
                         event.stream.empty() ? "" : " in " + LaneOf(event),
                         ShortPlace(event.place));
}

}  // namespace cudacheck::report
