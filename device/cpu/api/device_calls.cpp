// Choosing, describing, configuring, synchronising and resetting the device.
#include <algorithm>
#include <cstdio>
#include <cstring>

#include "device/cpu/api/api.h"
#include "device/cpu/runtime/card.h"

namespace cudacheck::cpu::cudart {
namespace {

constexpr size_t kMaxStackBytes = 512 << 10;

cudaError_t GetDeviceCount(Runtime&, int* count) { return Give(count, 1); }

cudaError_t SetDevice(Runtime&, int device) { return CheckDevice(device); }
cudaError_t ChooseDevice(Runtime&, int* device, const void*) { return Give(device, 0); }
cudaError_t GetVersion(Runtime&, int* version) { return Give(version, ToolkitVersion()); }

cudaError_t GetDevice(Runtime&, int* device) {
  return Executor::InHostFunction() ? cudaErrorNotPermitted : Give(device, 0);
}

cudaError_t SetValidDevices(Runtime&, const int* devices, int count) {
  if (count < 0 || count > 1 || (count == 1 && devices == nullptr)) return cudaErrorInvalidValue;
  return count == 0 ? cudaSuccess : CheckDevice(*devices);
}

cudaError_t SetDeviceFlags(Runtime& runtime, unsigned flags) {
  unsigned schedule = flags & cudaDeviceScheduleMask;
  if (flags > 0xff || (schedule & (schedule - 1)) != 0) return cudaErrorInvalidValue;
  runtime.settings.flags = flags | cudaDeviceMapHost;
  return cudaSuccess;
}

cudaError_t GetDeviceFlags(Runtime& runtime, unsigned* flags) {
  return Give(flags, runtime.settings.flags);
}

cudaError_t InitDevice(Runtime& runtime, int device, unsigned device_flags, unsigned flags) {
  if (cudaError_t status = CheckDevice(device)) return status;
  return flags != 0 ? SetDeviceFlags(runtime, device_flags) : cudaSuccess;
}

template <int kToolkit>
cudaError_t GetProperties(Runtime&, void* properties, int device) {
  if (properties == nullptr) return cudaErrorInvalidValue;
  if (cudaError_t status = CheckDevice(device)) return status;
  card::WriteProperties(properties, kToolkit);
  return cudaSuccess;
}

cudaError_t GetAttribute(Runtime&, int* value, int attribute, int device) {
  if (cudaError_t status = CheckDevice(device)) return status;
  std::optional<int> known = card::Attribute(attribute);
  return known ? Give(value, *known) : cudaErrorInvalidValue;
}

cudaError_t GetBusId(Runtime&, char* text, int length, int device) {
  if (cudaError_t status = CheckDevice(device)) return status;
  if (text == nullptr || length <= 0) return cudaErrorInvalidValue;
  return std::snprintf(text, length, "%s", card::kBusId) < length ? cudaSuccess
                                                                  : cudaErrorInvalidValue;
}

cudaError_t GetByBusId(Runtime&, int* device, const char* text) {
  if (text == nullptr) return cudaErrorInvalidValue;
  return std::strcmp(text, card::kBusId) == 0 ? Give(device, 0) : cudaErrorInvalidDevice;
}

cudaError_t CanAccessPeer(Runtime&, int* can, int device, int peer) {
  return device == 0 && peer == 0 ? Give(can, 0) : cudaErrorInvalidDevice;
}

// A device is not its own peer.
cudaError_t NoSuchPeer(Runtime&) { return cudaErrorInvalidDevice; }

cudaError_t EnablePeerAccess(Runtime&, int peer) {
  return peer == 0 ? cudaErrorPeerAccessUnsupported : cudaErrorInvalidDevice;
}

cudaError_t DisablePeerAccess(Runtime&, int peer) {
  return peer == 0 ? cudaErrorPeerAccessNotEnabled : cudaErrorInvalidDevice;
}

// Null for a limit that the card does not have.
size_t* LimitOf(Runtime& runtime, unsigned limit) {
  if (limit == cudaLimitStackSize) return &runtime.engine->limits().stack_bytes;
  if (limit == cudaLimitMallocHeapSize) return &runtime.engine->limits().heap_bytes;
  return limit < runtime.settings.limits.size() ? &runtime.settings.limits.at(limit) : nullptr;
}

cudaError_t GetLimit(Runtime& runtime, size_t* value, unsigned limit) {
  const size_t* place = LimitOf(runtime, limit);
  return place == nullptr ? cudaErrorInvalidValue : Give(value, *place);
}

cudaError_t SetLimit(Runtime& runtime, unsigned limit, size_t value) {
  runtime.scheduler.AwaitEngine();
  size_t* place = LimitOf(runtime, limit);
  if (place == nullptr) return cudaErrorInvalidValue;
  if (limit == cudaLimitStackSize) {
    if (value > kMaxStackBytes) return cudaErrorInvalidValue;
    value = (value + 15) / 16 * 16;
  }
  if (limit == cudaLimitMallocHeapSize) value = std::min(value, card::kMemoryBytes);
  if (limit == cudaLimitPersistingL2CacheSize) value = std::min(value, card::kPersistingCacheBytes);
  return Give(place, value);
}

cudaError_t GetCacheConfig(Runtime& runtime, cudaFuncCache* config) {
  return Give(config, runtime.settings.cache_config);
}

cudaError_t SetCacheConfig(Runtime& runtime, unsigned config) {
  if (config > cudaFuncCachePreferEqual) return cudaErrorInvalidValue;
  return Give(&runtime.settings.cache_config, config);
}

cudaError_t GetSharedMemConfig(Runtime&, int* config) {
  constexpr int kFourByteBanks = 1;
  return Give(config, kFourByteBanks);
}

cudaError_t Synchronize(Runtime& runtime) {
  if (cudaError_t status = runtime.streams.CheckDeviceWideWait()) return status;
  return runtime.AwaitDevice();
}

cudaError_t Reset(Runtime& runtime) {
  if (Executor::InHostFunction()) return cudaErrorNotPermitted;
  runtime.Reset();
  return cudaSuccess;
}

}  // namespace

std::vector<ApiRow> DeviceCalls() {
  using enum Needs;
  return {
      Row<GetDeviceCount, kNothing>("cudaGetDeviceCount"),
      Row<GetDevice, kNothing>("cudaGetDevice"),
      Row<SetDevice, kNothing>("cudaSetDevice"),
      Row<ChooseDevice, kNothing>("cudaChooseDevice"),
      Row<SetValidDevices, kNothing>("cudaSetValidDevices"),
      Row<InitDevice, kNothing>("cudaInitDevice"),
      Row<SetDeviceFlags, kNothing>("cudaSetDeviceFlags"),
      Row<GetDeviceFlags, kNothing>("cudaGetDeviceFlags"),
      Row<GetVersion, kNothing>("cudaRuntimeGetVersion"),
      Row<GetVersion, kNothing>("cudaDriverGetVersion"),
      Row<GetProperties<11>, kNothing>("cudaGetDeviceProperties").Before(13000),
      Row<GetProperties<12>, kNothing>("cudaGetDeviceProperties_v2"),
      Row<GetProperties<13>, kNothing>("cudaGetDeviceProperties").Since(13000),
      Row<GetAttribute, kNothing>("cudaDeviceGetAttribute"),
      Row<GetBusId, kNothing>("cudaDeviceGetPCIBusId"),
      Row<GetByBusId, kNothing>("cudaDeviceGetByPCIBusId"),
      Row<CanAccessPeer, kNothing>("cudaDeviceCanAccessPeer"),
      Row<NoSuchPeer, kNothing>("cudaDeviceGetP2PAttribute"),
      Row<EnablePeerAccess>("cudaDeviceEnablePeerAccess"),
      Row<DisablePeerAccess>("cudaDeviceDisablePeerAccess"),
      Row<GetLimit>("cudaDeviceGetLimit"),
      Row<GetLimit>("cudaThreadGetLimit"),
      Row<SetLimit>("cudaDeviceSetLimit"),
      Row<SetLimit>("cudaThreadSetLimit"),
      Row<GetCacheConfig>("cudaDeviceGetCacheConfig"),
      Row<GetCacheConfig>("cudaThreadGetCacheConfig"),
      Row<SetCacheConfig>("cudaDeviceSetCacheConfig"),
      Row<SetCacheConfig>("cudaThreadSetCacheConfig"),
      Row<GetSharedMemConfig>("cudaDeviceGetSharedMemConfig"),
      Row<Ignore<>>("cudaDeviceSetSharedMemConfig"),
      Row<Ignore<>>("cudaCtxResetPersistingL2Cache"),
      Row<Ignore<>>("cudaProfilerStart"),
      Row<Ignore<>>("cudaProfilerStop"),
      Row<Synchronize>("cudaDeviceSynchronize"),
      Row<Synchronize>("cudaThreadSynchronize"),
      Row<Reset, kNothing>("cudaDeviceReset"),
      Row<Reset, kNothing>("cudaThreadExit"),
      {"cudaCreateChannelDesc"},
  };
}

}  // namespace cudacheck::cpu::cudart
