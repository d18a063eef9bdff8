// Mistakes that take several GPUs: wrong-device, and the words for statuses that concern devices.
#pragma once

#include "analyzer/allocation.h"
#include "analyzer/finding.h"
#include "analyzer/host_events.h"
#include "analyzer/order/lanes.h"
#include "operations/device_facts.h"

namespace cudacheck {

// Whether a kernel on `device` needs peer access to reach the allocation.
bool LiesOnAnotherDevice(const Allocation& allocation, int device);

// For an access that the kernel's device has refused.
Finding ExplainOtherDevicesMemory(const BadAccess& access, const Allocation& allocation);
// For a launch that has failed.
Finding ExplainOtherDevicesStream(const Operation& operation, const Launch& launch,
                                  const order::LaneName& stream);

// Adds to the finding about a failed call what the number of devices has to do with it.
void AddDeviceHints(const CallSite& call, const CallStatus& status, const DeviceFacts& device,
                    Finding& finding);
// The same for an invalid launch on one of several devices.
void AddDeviceHints(const Launch& launch, const LaunchLimits& limits, int device, Finding& finding);

}  // namespace cudacheck
