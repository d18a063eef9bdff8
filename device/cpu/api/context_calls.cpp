// The driver API's devices and contexts, and the runtime's way into that API.
#include <dlfcn.h>

#include <cstdio>

#include "device/cpu/api/api.h"
#include "device/cpu/runtime/card.h"

namespace cudacheck::cpu::cudart {
namespace {

// The runtime's name for CUDA_ERROR_INVALID_CONTEXT.
constexpr cudaError_t kInvalidContext = cudaErrorDeviceUninitialized;

cudaError_t Initialize(Runtime&, unsigned flags) {
  return flags == 0 ? cudaSuccess : cudaErrorInvalidValue;
}

template <typename Result, typename Value>
cudaError_t GiveFor(Runtime& runtime, int device, Result* result, Value value) {
  return runtime.HasDevice(device) ? Give(result, value) : cudaErrorInvalidDevice;
}

cudaError_t GetDeviceHandle(Runtime& runtime, int* handle, int device) {
  return GiveFor(runtime, device, handle, device);
}

cudaError_t GetTotalMemory(Runtime& runtime, size_t* bytes, int device) {
  return GiveFor(runtime, device, bytes, card::kMemoryBytes);
}

cudaError_t GetCapability(Runtime& runtime, int* major, int* minor, int device) {
  if (cudaError_t status = GiveFor(runtime, device, major, card::kArchitecture / 10)) return status;
  return Give(minor, card::kArchitecture % 10);
}

cudaDeviceProp PropertiesOf(int device) {
  cudaDeviceProp properties;
  card::WriteProperties(&properties, CUDART_VERSION / 1000, device);
  return properties;
}

cudaError_t GetDeviceName(Runtime& runtime, char* name, int size, int device) {
  if (cudaError_t status = runtime.CheckDevice(device)) return status;
  if (name == nullptr || size <= 0) return cudaErrorInvalidValue;
  std::snprintf(name, size, "%s", PropertiesOf(device).name);
  return cudaSuccess;
}

cudaError_t GetUuid(Runtime& runtime, CUuuid* uuid, int device) {
  return GiveFor(runtime, device, uuid, PropertiesOf(device).uuid);
}

cudaError_t CreateContext(Runtime& runtime, CUcontext* result, unsigned flags, int device) {
  if (cudaError_t status = runtime.CheckDevice(device)) return status;
  return result != nullptr ? Give(result, runtime.contexts.Create(device, flags))
                           : cudaErrorInvalidValue;
}

cudaError_t CreateWithAffinity(Runtime& runtime, CUcontext* result, void* /*affinities*/, int count,
                               unsigned flags, int device) {
  return count != 0 ? cudaErrorUnsupportedExecAffinity
                    : CreateContext(runtime, result, flags, device);
}

cudaError_t CreateWithParameters(Runtime& runtime, CUcontext* result, void* /*parameters*/,
                                 unsigned flags, int device) {
  return CreateContext(runtime, result, flags, device);
}

// For a call whose first argument is a device.
template <auto kBody, typename... Values>
cudaError_t OnPrimary(Runtime& runtime, int device, Values... values) {
  if (cudaError_t status = runtime.CheckDevice(device)) return status;
  return kBody(*runtime.contexts.Find(runtime.contexts.PrimaryOf(device)), values...);
}

cudaError_t RetainPrimary(Runtime& runtime, CUcontext* result, int device) {
  if (cudaError_t status = runtime.CheckDevice(device)) return status;
  if (cudaError_t status = Give(result, runtime.contexts.PrimaryOf(device))) return status;
  ++runtime.contexts.Find(*result)->references;
  return cudaSuccess;
}

// Its memory stays when the last reference goes, so that a later use of it is missed.
cudaError_t Release(Context& context) {
  if (context.references == 0) return kInvalidContext;
  --context.references;
  return cudaSuccess;
}

cudaError_t GetState(Context& context, unsigned* flags, int* is_active) {
  if (cudaError_t status = Give(flags, context.flags)) return status;
  return Give(is_active, context.IsActive());
}

cudaError_t SetContextFlags(Context& context, unsigned flags) {
  return Give(&context.flags, flags);
}

cudaError_t GetCurrent(Runtime&, CUcontext* result) {
  return Give(result, ChoiceOfThread().context);
}

cudaError_t PushCurrent(Runtime& runtime, CUcontext handle) {
  if (handle == nullptr) return cudaErrorInvalidValue;
  if (runtime.contexts.Find(handle) == nullptr) return kInvalidContext;
  runtime.contexts.Push(handle);
  return cudaSuccess;
}

cudaError_t PopCurrent(Runtime& runtime, CUcontext* result) {
  if (ChoiceOfThread().context == nullptr) return kInvalidContext;
  if (result != nullptr) *result = ChoiceOfThread().context;
  runtime.contexts.Pop();
  return cudaSuccess;
}

cudaError_t SetCurrent(Runtime& runtime, CUcontext handle) {
  if (handle == nullptr) {
    runtime.contexts.Pop();
    return cudaSuccess;
  }
  if (runtime.contexts.Find(handle) == nullptr) return kInvalidContext;
  runtime.contexts.Replace(handle);
  return cudaSuccess;
}

// For a call about the current context.
template <auto kBody, typename... Values>
cudaError_t OnCurrent(Runtime& runtime, Values... values) {
  if (cudaError_t status = RequireContext(runtime)) return status;
  return kBody(*runtime.contexts.Find(ChoiceOfThread().context), values...);
}

cudaError_t GetContextDevice(Context& context, int* device) { return Give(device, context.device); }
cudaError_t GetContextFlags(Context& context, unsigned* flags) {
  return Give(flags, context.flags);
}

// Bindings that take the newest version of each name call this one without its second argument.
cudaError_t GetDeviceOf(Runtime& runtime, int* device, CUcontext handle) {
  const std::shared_ptr<Context> context = runtime.contexts.Find(handle);
  return context != nullptr ? GetContextDevice(*context, device)
                            : OnCurrent<GetContextDevice>(runtime, device);
}

cudaError_t GetContextId(Runtime& runtime, CUcontext handle, unsigned long long* id) {
  if (handle == nullptr) handle = ChoiceOfThread().context;
  return runtime.contexts.Find(handle) != nullptr ? Give(id, AddressOf(handle)) : kInvalidContext;
}

cudaError_t GetApiVersion(Runtime& runtime, CUcontext handle, unsigned* version) {
  constexpr unsigned kOfEveryContext = 3020;
  unsigned long long id = 0;
  if (cudaError_t status = GetContextId(runtime, handle, &id)) return status;
  return Give(version, kOfEveryContext);
}

cudaError_t GetContextOfStream(Runtime& runtime, Stream& stream, CUcontext* result) {
  const ThreadChoice& choice = ChoiceOfThread();
  const bool is_current = choice.context != nullptr && choice.device == stream.device;
  return Give(result, is_current ? choice.context : runtime.contexts.PrimaryOf(stream.device));
}

// The front loads the stand-in where there is no driver. The runtime's lock is not held meanwhile,
// since the loader's comes before it.
cudaError_t FindEntryPoint(const char* name, void** result, int version, uint64_t flags,
                           int* found) {
  using GetProcAddress = cudaError_t(const char*, void**, int, uint64_t, int*);
  void* driver = dlopen("libcuda.so.1", RTLD_LAZY);
  auto* find = reinterpret_cast<GetProcAddress*>(
      driver != nullptr ? dlsym(driver, "cuGetProcAddress_v2") : nullptr);
  return find != nullptr ? find(name, result, version, flags, found) : cudaErrorInsufficientDriver;
}

uint64_t FlagsFor(const Call& call, uint64_t given) {
  return given == cudaEnableDefault && call.entry.per_thread_stream
             ? uint64_t{cudaEnablePerThreadDefaultStream}
             : given;
}

cudaError_t GetEntryPoint(Runtime&, const Call& call, const Arguments& arguments) {
  const auto [name, result, flags, found] =
      arguments.As<cudaError_t(const char*, void**, uint64_t, int*)>();
  const int version = call.entry.library->RuntimeVersion();
  return FindEntryPoint(name, result, version, FlagsFor(call, flags),
                        version >= 12000 ? found : nullptr);
}

cudaError_t GetEntryPointByVersion(Runtime&, const Call& call, const Arguments& arguments) {
  const auto [name, result, version, flags, found] =
      arguments.As<cudaError_t(const char*, void**, int, uint64_t, int*)>();
  return FindEntryPoint(name, result, version, FlagsFor(call, flags), found);
}

}  // namespace

cudaError_t RequireContext(const Runtime& runtime) {
  CUcontext current = ChoiceOfThread().context;
  if (current == nullptr) return kInvalidContext;
  return runtime.contexts.Find(current) != nullptr ? cudaSuccess : cudaErrorContextIsDestroyed;
}

cudaError_t Perform(Runtime& runtime, Operation& operation, EndContext& end) {
  if (end.which != EndContext::Which::kGiven) {
    end.which = EndContext::Which::kPrimary;
    if (cudaError_t status = runtime.CheckDevice(operation.device)) return status;
    return runtime.Reset(operation.device);
  }
  auto* handle = static_cast<CUcontext>(end.context);
  const std::shared_ptr<Context> context = runtime.contexts.Find(handle);
  if (context == nullptr || handle == runtime.contexts.PrimaryOf(context->device))
    return kInvalidContext;
  if (!runtime.contexts.Destroy(handle)) return runtime.Reset(context->device);
  runtime.AwaitDevice(context->device);
  runtime.allocations.FreeMemoryOf(handle);
  return cudaSuccess;
}

std::vector<Row> ContextCalls() {
  using enum Needs;
  return {
      Versioned<Initialize, kNothing>("cuInit"),
      Versioned<GetDeviceHandle, kNothing>("cuDeviceGet"),
      Versioned<GetDeviceName, kNothing>("cuDeviceGetName"),
      Versioned<GetUuid, kNothing>("cuDeviceGetUuid"),
      Versioned<GetUuid, kNothing>("cuDeviceGetUuid_v2"),
      Versioned<GetTotalMemory, kNothing>("cuDeviceTotalMem_v2"),
      Versioned<GetCapability, kNothing>("cuDeviceComputeCapability"),

      Versioned<RetainPrimary, kNothing>("cuDevicePrimaryCtxRetain"),
      Versioned<OnPrimary<Release>, kNothing>("cuDevicePrimaryCtxRelease"),
      Versioned<OnPrimary<Release>, kNothing>("cuDevicePrimaryCtxRelease_v2"),
      Versioned<OnPrimary<GetState, unsigned*, int*>, kNothing>("cuDevicePrimaryCtxGetState"),
      Versioned<OnPrimary<SetContextFlags, unsigned>, kNothing>("cuDevicePrimaryCtxSetFlags"),
      Versioned<OnPrimary<SetContextFlags, unsigned>, kNothing>("cuDevicePrimaryCtxSetFlags_v2"),

      Versioned<CreateContext, kNothing>("cuCtxCreate_v2"),
      Versioned<CreateWithAffinity, kNothing>("cuCtxCreate_v3"),
      Versioned<CreateWithParameters, kNothing>("cuCtxCreate_v4"),
      Versioned<GetCurrent, kNothing>("cuCtxGetCurrent"),
      Versioned<SetCurrent, kNothing>("cuCtxSetCurrent"),
      Versioned<PushCurrent, kNothing>("cuCtxPushCurrent"),
      Versioned<PushCurrent, kNothing>("cuCtxPushCurrent_v2"),
      Versioned<PopCurrent, kNothing>("cuCtxPopCurrent"),
      Versioned<PopCurrent, kNothing>("cuCtxPopCurrent_v2"),
      Versioned<OnCurrent<GetContextDevice, int*>, kNothing>("cuCtxGetDevice"),
      Versioned<GetDeviceOf, kNothing>("cuCtxGetDevice_v2"),
      Versioned<OnCurrent<GetContextFlags, unsigned*>, kNothing>("cuCtxGetFlags"),
      Versioned<OnCurrent<SetContextFlags, unsigned>, kNothing>("cuCtxSetFlags"),
      Versioned<GetContextId, kNothing>("cuCtxGetId"),
      Versioned<GetApiVersion, kNothing>("cuCtxGetApiVersion"),
      Versioned<kOnStream<GetContextOfStream>>("cuStreamGetCtx"),

      {"cudaGetDriverEntryPoint", GetEntryPoint},
      {"cudaGetDriverEntryPointByVersion", GetEntryPointByVersion},
  };
}

}  // namespace cudacheck::cpu::cudart
