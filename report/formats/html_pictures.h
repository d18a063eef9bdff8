// The pictures of the HTML page, as inline SVG.
#pragma once

#include <string>

#include "report/formats/merged_run.h"

namespace cudacheck::report {

// The object as a bar, with the access marked in and beside it.
std::string DrawAccess(const AccessPicture& picture);

// A lane for each allocation and one for kernels, with the calls in their order.
std::string DrawTimeline(const Timeline& timeline, const MergedRun& run);

// "copy host to device, 4096 bytes".
std::string Describe(const TimelineRecord& event);

}  // namespace cudacheck::report
