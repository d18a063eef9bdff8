// The device that is the real runtime, with checks added to its kernels.
#pragma once

#include <memory>

#include "absl/status/statusor.h"
#include "device/device.h"

namespace cudacheck::gpu {

// Fails, saying why, if there is no driver or no GPU. It takes the loader's lock, and changes
// nothing, so threads that race to start may each make one.
absl::StatusOr<std::unique_ptr<Device>> CreateDevice(const DeviceContext& context);

}  // namespace cudacheck::gpu
