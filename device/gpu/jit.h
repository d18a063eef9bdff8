// Has the driver compile PTX. It keeps the results in its own cache, from run to run.
#pragma once

#include <cstddef>
#include <span>
#include <string>

#include "absl/status/statusor.h"
#include "device/gpu/driver.h"

namespace cudacheck::gpu {

// Loads it into the current context, linked with `library` (a fatbinary) unless that is empty.
absl::StatusOr<CUmodule> Compile(const Driver& driver, const std::string& ptx,
                                 std::span<const std::byte> library);

}  // namespace cudacheck::gpu
