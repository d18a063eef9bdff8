// The HTML page's section of timelines: for each process its pictures, and its calls as a list.
#pragma once

#include <set>
#include <string>

#include "report/formats/merged_run.h"

namespace cudacheck::report {

struct TimelineSection {
  std::string html;
  std::set<size_t> races;  // the findings whose pair is shown, at the anchor "race-" and its number
};

TimelineSection WriteTimelines(const MergedRun& run);

}  // namespace cudacheck::report
