// Choosing, describing and configuring the device, and the last error.
#include <algorithm>
#include <cstdio>
#include <span>

#include "absl/strings/match.h"
#include "device/cpu/api/api.h"
#include "device/cpu/runtime/card.h"

namespace cudacheck::cpu::cudart {
namespace {

constexpr size_t kMaxStackBytes = 512 << 10;
constexpr size_t kStackAlignment = 16;

cudaError_t GetDeviceCount(Runtime& runtime, int* count) { return Give(count, runtime.devices); }

cudaError_t SetDevice(Runtime& runtime, int device) {
  if (cudaError_t status = runtime.CheckDevice(device)) return status;
  runtime.contexts.UsePrimary(device);
  ChoiceOfThread().is_explicit = true;
  return cudaSuccess;
}

cudaError_t ChooseDevice(Runtime&, int* device, const void*) { return Give(device, 0); }
cudaError_t GetVersion(Runtime&, const Call& call, int* version) {
  return Give(version, call.entry.library->RuntimeVersion());
}

cudaError_t GetDevice(Runtime&, int* device) {
  return Executor::InHostFunction() ? cudaErrorNotPermitted : Give(device, CurrentDevice());
}

cudaError_t SetValidDevices(Runtime& runtime, const int* devices, int count) {
  if (count < 0 || count > runtime.devices || (count != 0 && devices == nullptr))
    return cudaErrorInvalidValue;
  for (const int device : std::span(devices, count)) {
    if (cudaError_t status = runtime.CheckDevice(device)) return status;
  }
  if (ThreadChoice& choice = ChoiceOfThread(); !choice.is_explicit) {
    choice.device = count != 0 ? *devices : 0;
    choice.context = nullptr;
  }
  return cudaSuccess;
}

cudaError_t SetFlagsOf(Settings& settings, unsigned flags) {
  unsigned schedule = flags & cudaDeviceScheduleMask;
  if (flags > 0xff || (schedule & (schedule - 1)) != 0) return cudaErrorInvalidValue;
  settings.flags = flags | cudaDeviceMapHost;
  return cudaSuccess;
}

cudaError_t SetDeviceFlags(Runtime& runtime, unsigned flags) {
  return SetFlagsOf(runtime.settings(), flags);
}

cudaError_t GetDeviceFlags(Runtime& runtime, unsigned* flags) {
  return Give(flags, runtime.settings().flags);
}

cudaError_t InitDevice(Runtime& runtime, int device, unsigned device_flags, unsigned flags) {
  if (cudaError_t status = runtime.CheckDevice(device)) return status;
  return flags != 0 ? SetFlagsOf(runtime.cards[device].settings, device_flags) : cudaSuccess;
}

template <int kToolkit>
cudaError_t GetProperties(Runtime& runtime, void* properties, int device) {
  if (properties == nullptr) return cudaErrorInvalidValue;
  if (cudaError_t status = runtime.CheckDevice(device)) return status;
  card::WriteProperties(properties, kToolkit, device);
  return cudaSuccess;
}

cudaError_t GetAttribute(Runtime& runtime, int* value, int attribute, int device) {
  if (cudaError_t status = runtime.CheckDevice(device)) return status;
  std::optional<int> known = card::Attribute(attribute, device);
  return known ? Give(value, *known) : cudaErrorInvalidValue;
}

cudaError_t GetBusId(Runtime& runtime, char* text, int length, int device) {
  if (cudaError_t status = runtime.CheckDevice(device)) return status;
  if (text == nullptr || length <= 0) return cudaErrorInvalidValue;
  return std::snprintf(text, length, "%s", card::BusId(device).c_str()) < length
             ? cudaSuccess
             : cudaErrorInvalidValue;
}

// The domain or the function may be left out.
cudaError_t GetByBusId(Runtime& runtime, int* device, const char* text) {
  if (text == nullptr) return cudaErrorInvalidValue;
  for (int each = 0; each < runtime.devices; ++each) {
    const std::string id = card::BusId(each);
    for (const std::string& form : {id, id.substr(id.find(':') + 1), id.substr(0, id.find('.'))}) {
      if (absl::EqualsIgnoreCase(form, text)) return Give(device, each);
    }
  }
  return cudaErrorInvalidDevice;
}

// Null for a limit that the card does not have.
size_t* LimitOf(Runtime& runtime, unsigned limit) {
  engine::EngineLimits& of_engine = runtime.engine->limits(CurrentDevice());
  Settings& settings = runtime.settings();
  // In the order of cudaLimit.
  const std::array limits{&of_engine.stack_bytes,          &settings.printf_bytes,
                          &of_engine.heap_bytes,           &settings.sync_depth,
                          &of_engine.pending_launches,     &settings.fetch_granularity,
                          &settings.persisting_cache_bytes};
  return limit < limits.size() ? limits.at(limit) : nullptr;
}

cudaError_t GetLimit(Runtime& runtime, size_t* value, unsigned limit) {
  const size_t* place = LimitOf(runtime, limit);
  return place == nullptr ? cudaErrorInvalidValue : Give(value, *place);
}

cudaError_t SetLimit(Runtime& runtime, unsigned limit, size_t value) {
  size_t* place = LimitOf(runtime, limit);
  if (place == nullptr) return cudaErrorInvalidValue;
  if (limit == cudaLimitStackSize) {
    if (value > kMaxStackBytes) return cudaErrorInvalidValue;
    value = RoundUp(value, kStackAlignment);
  }
  if (limit == cudaLimitMallocHeapSize) {
    if (runtime.engine->HeapWasUsed(CurrentDevice())) return cudaErrorInvalidValue;
    value = std::min(value, card::kMemoryBytes);
  }
  if (limit == cudaLimitPersistingL2CacheSize) value = std::min(value, card::kPersistingCacheBytes);
  return Give(place, value);
}

cudaError_t GetCacheConfig(Runtime& runtime, cudaFuncCache* config) {
  return Give(config, runtime.settings().cache_config);
}

cudaError_t SetCacheConfig(Runtime& runtime, unsigned config) {
  if (config > cudaFuncCachePreferEqual) return cudaErrorInvalidValue;
  return Give(&runtime.settings().cache_config, config);
}

cudaError_t GetSharedMemConfig(Runtime&, cudaSharedMemConfig* config) {
  return Give(config, cudaSharedMemBankSizeFourByte);
}

cudaError_t PeekAtLastError(Runtime&, const Call&, const Arguments&) {
  return Runtime::LastError();
}

// This clears a sticky error too, until the next call repeats it.
cudaError_t GetLastError(Runtime&, const Call&, const Arguments&) {
  return std::exchange(Runtime::LastError(), cudaSuccess);
}

}  // namespace

std::vector<Row> DeviceCalls() {
  using enum Needs;
  return {
      CUDACHECK_QUERY(cudaGetDeviceCount, GetDeviceCount, kNothing),
      CUDACHECK_QUERY(cudaGetDevice, GetDevice, kNothing),
      CUDACHECK_QUERY(cudaSetDevice, SetDevice, kNothing),
      CUDACHECK_QUERY(cudaChooseDevice, ChooseDevice, kNothing),
      CUDACHECK_QUERY(cudaSetValidDevices, SetValidDevices, kNothing),
      Versioned<InitDevice, kNothing>("cudaInitDevice"),
      CUDACHECK_QUERY(cudaSetDeviceFlags, SetDeviceFlags, kNothing),
      CUDACHECK_QUERY(cudaGetDeviceFlags, GetDeviceFlags, kNothing),
      CUDACHECK_QUERY(cudaRuntimeGetVersion, GetVersion, kNothing),
      CUDACHECK_QUERY(cudaDriverGetVersion, GetVersion, kNothing),
      Versioned<GetProperties<11>, kNothing>("cudaGetDeviceProperties").Before(13000),
      Versioned<GetProperties<12>, kNothing>("cudaGetDeviceProperties_v2"),
      Versioned<GetProperties<13>, kNothing>("cudaGetDeviceProperties").Since(13000),
      CUDACHECK_QUERY(cudaDeviceGetAttribute, GetAttribute, kNothing),
      CUDACHECK_QUERY(cudaDeviceGetPCIBusId, GetBusId, kNothing),
      CUDACHECK_QUERY(cudaDeviceGetByPCIBusId, GetByBusId, kNothing),
      CUDACHECK_QUERY(cudaDeviceGetLimit, GetLimit),
      Versioned<GetLimit>("cudaThreadGetLimit"),
      CUDACHECK_QUERY(cudaDeviceSetLimit, SetLimit),
      Versioned<SetLimit>("cudaThreadSetLimit"),
      CUDACHECK_QUERY(cudaDeviceGetCacheConfig, GetCacheConfig),
      Versioned<GetCacheConfig>("cudaThreadGetCacheConfig"),
      CUDACHECK_QUERY(cudaDeviceSetCacheConfig, SetCacheConfig),
      Versioned<SetCacheConfig>("cudaThreadSetCacheConfig"),
      CUDACHECK_QUERY(cudaDeviceGetSharedMemConfig, GetSharedMemConfig),
      CUDACHECK_QUERY(cudaDeviceSetSharedMemConfig, kIgnore),
      CUDACHECK_QUERY(cudaCtxResetPersistingL2Cache, kIgnore),
      RowAs<cudaError_t(), kIgnore>("cudaProfilerStart"),
      RowAs<cudaError_t(), kIgnore>("cudaProfilerStop"),
      {"cudaPeekAtLastError", PeekAtLastError},
      {"cudaGetLastError", GetLastError},
  };
}

}  // namespace cudacheck::cpu::cudart
