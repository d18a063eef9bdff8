// Compiles a kernel at run time, for the GPU's own architecture.
#pragma once

#include <nvrtc.h>

#include <string>

#include "driver.h"

inline std::string ArchitectureOption() {
  int major = 0, minor = 0;
  DRIVER(cuDeviceGetAttribute(&major, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, 0));
  DRIVER(cuDeviceGetAttribute(&minor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, 0));
  return "-arch=sm_" + std::to_string(major * 10 + minor);
}

// The store has the line that `#line` gives it, so that a case can expect a finding there.
inline nvrtcProgram CompileRamp(const char* file, int line, const char* option) {
  const std::string source = "#line " + std::to_string(line) + "\n" +
      "extern \"C\" __global__ void ramp(int* values, int first) { values[threadIdx.x] = first; }";
  const std::string architecture = ArchitectureOption();
  const char* options[] = {architecture.c_str(), option};
  nvrtcProgram program = nullptr;
  DRIVER(nvrtcCreateProgram(&program, source.c_str(), file, 0, nullptr, nullptr));
  DRIVER(nvrtcCompileProgram(program, 2, options));
  return program;
}

template <typename Owner, typename GetSize, typename Get>
std::vector<char> ResultOf(Owner owner, GetSize get_size, Get get) {
  size_t size = 0;
  DRIVER(get_size(owner, &size));
  std::vector<char> bytes(size);
  DRIVER(get(owner, bytes.data()));
  return bytes;
}

inline void RunRamp(CUfunction ramp) {
  CUdeviceptr values = 0;
  DRIVER(cuMemAlloc(&values, 8 * sizeof(int)));
  DRIVER(LaunchRamp(ramp, values, 8 + kExtra, 6));
  MUST(IntAt(values, 7) == 6);
  DRIVER(cuMemFree(values));
  puts("ok");
}
