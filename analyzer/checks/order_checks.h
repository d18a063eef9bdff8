// Words for races between streams.
#pragma once

#include <optional>
#include <string>

#include "analyzer/allocation.h"
#include "analyzer/finding.h"
#include "analyzer/order/work.h"

namespace cudacheck {

std::string Describe(const order::LaneName& lane);  // "stream 2", "the default stream"

Finding Judge(const order::Race& race, const std::optional<Allocation>& allocation);

}  // namespace cudacheck
