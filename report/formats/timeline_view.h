// Chooses what one picture of a timeline shows: which calls, and in which rows.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "report/formats/merged_run.h"

namespace cudacheck::report {

// Two pieces of work that a finding says have no order. Events are indices into Timeline::events.
struct RacingPair {
  size_t finding = 0;
  std::vector<size_t> events;  // in order; fewer than two if the records lack some
};

struct TimelineView {
  struct Life {
    size_t allocated = 0;
    std::optional<size_t> freed;
  };

  std::vector<size_t> events;      // in order
  std::vector<std::string> lanes;  // the host's is the first
  size_t folded_lanes = 0;         // they share one further row
  std::vector<Life> lives;
  size_t lives_left_out = 0;
};

// A timeline with the look-ups that its pictures need.
class IndexedTimeline {
 public:
  explicit IndexedTimeline(const Timeline& timeline);

  const std::vector<TimelineRecord>& events() const { return timeline_.events; }
  // It counts the calls without a record too.
  uint64_t calls() const { return events().size() + timeline_.omitted_events; }
  std::optional<size_t> EventOf(uint64_t work) const;
  RacingPair PairOf(const Timeline::Mark& mark) const;

  // The first calls, with each allocation's life.
  TimelineView Overview(const std::vector<RacingPair>& pairs) const;
  // The calls around the pair, with the lives of the allocations that they name.
  TimelineView CloseUp(const RacingPair& pair) const;

 private:
  void ChooseLanes(const std::vector<RacingPair>& pairs, size_t most, TimelineView& view) const;
  void ChooseLives(size_t most, TimelineView& view) const;

  const Timeline& timeline_;
  std::map<uint64_t, size_t> event_by_work_;
  std::map<uint64_t, TimelineView::Life> lives_;
  std::vector<std::string> lanes_;  // in the order of their first calls
};

// "the host", "stream 2".
std::string LaneOf(const TimelineRecord& event);

// "copy host to device, 4096 bytes".
std::string Describe(const TimelineRecord& event);
// "call 7: copy host to device, 4096 bytes in stream 2 at scan.cu:15".
std::string DescribeInFull(const TimelineRecord& event);

}  // namespace cudacheck::report
