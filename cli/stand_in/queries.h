// The stand-in libcuda.so.1 lets programs that were linked with -lcuda load without a driver.
#pragma once

#include <string_view>

namespace cudacheck::cli {

// The calls that queries.cpp answers. Any other ends the run as incomplete.
inline constexpr std::string_view kStandInAnswers =
    "cuInit,cuDriverGetVersion,cuDeviceGet,cuDeviceGetCount,cuDeviceGetName,cuDeviceTotalMem_v2,"
    "cuDeviceGetAttribute,cuDeviceComputeCapability,cuGetErrorName,cuGetErrorString";

// Whether a loaded module was linked with the driver. Others only look for one, as the runtime and
// MPI libraries do, and are told that there is no GPU.
bool IsLinked();

}  // namespace cudacheck::cli
