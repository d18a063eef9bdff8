// Tells, with the C library alone, whether the core has anything to do in this process.
#pragma once

#include <optional>

#include "base/range.h"

namespace cudacheck::front {

// Asks of the module that holds `address`, or of all. It is true for every module in which the core
// would find the runtime or the driver (elf/cuda_libraries.h), and for few others.
bool MayHoldCuda(std::optional<Address> address = std::nullopt);

}  // namespace cudacheck::front
