// The top of a page about several runs, such as a class's.
#pragma once

#include <string>

#include "report/formats/formats.h"

namespace cudacheck::report {

std::string VerdictBadge(const MergedRun& run);

// A count of the verdicts, a table of the runs, and the commonest mistakes.
std::string WriteOverview(const Document& document);

}  // namespace cudacheck::report
