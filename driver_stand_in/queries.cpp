// cuInit and the device queries, answered for the cards that the CPU device presents.
#include "driver_stand_in/queries.h"

#pragma GCC visibility push(default)
#include <cuda.h>
#pragma GCC visibility pop

#include <cuda_runtime_api.h>

#include <cstdio>

#include "device/cpu/runtime/card.h"
#include "options/options.h"
#include "options/stand_in_driver.h"

namespace card = cudacheck::cpu::cudart::card;
using cudacheck::stand_in::IsLinked;

namespace {

int DeviceCount() {
  const auto options = cudacheck::ParseOptions(cudacheck::EnvironmentVariable("CUDACHECK_OPTIONS"));
  return options.ok() ? static_cast<int>(options->devices) : 1;
}

template <typename T>
CUresult Answer(T* result, CUdevice device, T value) {
  if (!IsLinked()) return CUDA_ERROR_NOT_INITIALIZED;
  if (result == nullptr) return CUDA_ERROR_INVALID_VALUE;
  if (device < 0 || device >= DeviceCount()) return CUDA_ERROR_INVALID_DEVICE;
  *result = value;
  return CUDA_SUCCESS;
}

struct Status {
  CUresult code;
  const char* name;
  const char* text;
};

// Those that the stand-in itself gives.
constexpr Status kStatuses[] = {
    {CUDA_SUCCESS, "CUDA_SUCCESS", "no error"},
    {CUDA_ERROR_INVALID_VALUE, "CUDA_ERROR_INVALID_VALUE", "invalid argument"},
    {CUDA_ERROR_NOT_INITIALIZED, "CUDA_ERROR_NOT_INITIALIZED", "initialization error"},
    {CUDA_ERROR_NO_DEVICE, "CUDA_ERROR_NO_DEVICE", "no CUDA-capable device is detected"},
    {CUDA_ERROR_INVALID_DEVICE, "CUDA_ERROR_INVALID_DEVICE", "invalid device ordinal"},
};

CUresult Describe(CUresult code, const char* Status::*field, const char** result) {
  *result = nullptr;
  for (const Status& status : kStatuses) {
    if (status.code == code) *result = status.*field;
  }
  return *result != nullptr ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

}  // namespace

[[gnu::visibility("default")]] extern const int kMarker asm(CUDACHECK_STAND_IN_SYMBOL) = 1;

CUresult cuInit(unsigned flags) {
  if (flags != 0) return CUDA_ERROR_INVALID_VALUE;
  return IsLinked() ? CUDA_SUCCESS : CUDA_ERROR_NO_DEVICE;
}

CUresult cuDriverGetVersion(int* version) { return Answer(version, 0, CUDA_VERSION); }
CUresult cuDeviceGetCount(int* count) { return Answer(count, 0, DeviceCount()); }
CUresult cuDeviceGet(CUdevice* device, int ordinal) { return Answer(device, ordinal, ordinal); }

CUresult cuDeviceTotalMem(size_t* bytes, CUdevice device) {
  return Answer(bytes, device, size_t{card::kMemoryBytes});
}

CUresult cuDeviceGetName(char* name, int size, CUdevice device) {
  const CUresult status = size > 0 ? Answer(name, device, '\0') : CUDA_ERROR_INVALID_VALUE;
  cudaDeviceProp properties;
  card::WriteProperties(&properties, CUDART_VERSION / 1000);
  if (status == CUDA_SUCCESS) std::snprintf(name, size, "%s", properties.name);
  return status;
}

// The runtime and the driver number their attributes alike.
CUresult cuDeviceGetAttribute(int* value, CUdevice_attribute attribute, CUdevice device) {
  const std::optional<int> known = card::Attribute(attribute, device);
  return known ? Answer(value, device, *known) : CUDA_ERROR_INVALID_VALUE;
}

CUresult cuDeviceComputeCapability(int* major, int* minor, CUdevice device) {
  const CUresult status = Answer(major, device, card::kArchitecture / 10);
  return status != CUDA_SUCCESS ? status : Answer(minor, device, card::kArchitecture % 10);
}

CUresult cuGetErrorName(CUresult code, const char** name) {
  return Describe(code, &Status::name, name);
}
CUresult cuGetErrorString(CUresult code, const char** text) {
  return Describe(code, &Status::text, text);
}
