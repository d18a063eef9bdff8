// Draws a view of a timeline: a column for each call, and a row for each stream and allocation.
#pragma once

#include <string>
#include <vector>

#include "report/formats/timeline_view.h"

namespace cudacheck::report {

// A picture of more calls is wider than the page, and scrolls.
inline constexpr size_t kCallsAtAGlance = 44;

// `marks` are the findings that get a line at their moment; `pairs` are ringed and joined instead.
std::string DrawTimeline(const IndexedTimeline& timeline, const TimelineView& view,
                         const std::vector<RacingPair>& pairs,
                         const std::vector<Timeline::Mark>& marks, const MergedRun& run);

std::string DrawTimelineLegend();

}  // namespace cudacheck::report
