// Launches that cannot start: invalid-launch.
#pragma once

#include <optional>

#include "analyzer/finding.h"
#include "operations/device_events.h"
#include "operations/kernel_info.h"

namespace cudacheck {

// Empty if the launch is within its limits.
std::optional<Finding> CheckLaunch(const Launch& launch, const LaunchLimits& limits);
Finding Judge(const BadChildLaunch& fault);

}  // namespace cudacheck
