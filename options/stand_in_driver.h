// What the command and the checker know of the stand-in libcuda.so.1, which they do not link.
#pragma once

#include <string_view>

// By this symbol they tell it from a driver. A macro, since its definition needs a literal.
#define CUDACHECK_STAND_IN_SYMBOL "cudacheck_stand_in_driver"

namespace cudacheck {

// The calls that it answers. Any other ends the run as incomplete.
inline constexpr std::string_view kStandInAnswers =
    "cuInit,cuDriverGetVersion,cuDeviceGet,cuDeviceGetCount,cuDeviceGetName,cuDeviceTotalMem_v2,"
    "cuDeviceGetAttribute,cuDeviceComputeCapability,cuGetErrorName,cuGetErrorString";

}  // namespace cudacheck
