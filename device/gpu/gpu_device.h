// The device that is the real runtime, with checks added to its kernels.
#pragma once

#include <memory>

#include "absl/status/statusor.h"
#include "device/device.h"

namespace cudacheck::gpu {

// Fails, saying why, if there is no driver or no GPU. Runs inside the program's first Call.
absl::StatusOr<std::unique_ptr<Device>> CreateDevice(const DeviceContext& context);

}  // namespace cudacheck::gpu
