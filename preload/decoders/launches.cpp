// The calls that launch kernels and graphs.
#include "preload/decoders/common.h"

namespace cudacheck {
namespace {

Operation CooperativeKernel(const void* function, dim3 grid, dim3 block, void** arguments,
                            size_t shared_bytes) {
  Operation operation = Kernel(function, grid, block, arguments, shared_bytes);
  operation.As<LaunchKernel>()->cooperative = true;
  return operation;
}

Operation WithAttributes(Operation operation, const cudaLaunchAttribute* attributes,
                         unsigned count) {
  if (count != 0 && attributes == nullptr) return Malformed();
  LaunchKernel& kernel = *operation.As<LaunchKernel>();
  kernel.attributes = {attributes, count};
  kernel.launch.cluster = ClusterAmong(attributes, count);
  for (const cudaLaunchAttribute& attribute : kernel.attributes) {
    if (attribute.id == cudaLaunchAttributeCooperative)
      kernel.cooperative = attribute.val.cooperative;
  }
  return operation;
}

Operation KernelWithAttributes(const cudaLaunchConfig_t* config, const void* function,
                               void** arguments) {
  if (config == nullptr) return Malformed();
  return WithAttributes(InStream(Kernel(function, config->gridDim, config->blockDim, arguments,
                                        config->dynamicSmemBytes),
                                 config->stream),
                        config->attrs, config->numAttrs);
}

Operation DriverKernel(CUfunction function, unsigned grid_x, unsigned grid_y, unsigned grid_z,
                       unsigned block_x, unsigned block_y, unsigned block_z, unsigned shared_bytes,
                       CUstream stream, void** arguments, void** extra) {
  return WithPackedArguments(InStream(Kernel(function, {grid_x, grid_y, grid_z},
                                             {block_x, block_y, block_z}, arguments, shared_bytes),
                                      stream),
                             extra);
}

constexpr auto kCooperativeDriverKernel = [](auto... values) {
  Operation operation = DriverKernel(values..., nullptr);
  operation.As<LaunchKernel>()->cooperative = true;
  return operation;
};

Operation DriverKernelWithAttributes(const CUlaunchConfig* config, CUfunction function,
                                     void** arguments, void** extra) {
  if (config == nullptr) return Malformed();
  static_assert(sizeof(cudaLaunchAttribute) == sizeof(CUlaunchAttribute));
  Operation operation = DriverKernel(function, config->gridDimX, config->gridDimY, config->gridDimZ,
                                     config->blockDimX, config->blockDimY, config->blockDimZ,
                                     config->sharedMemBytes, config->hStream, arguments, extra);
  if (operation.malformed != cudaSuccess) return operation;
  return WithAttributes(std::move(operation),
                        reinterpret_cast<const cudaLaunchAttribute*>(config->attrs),
                        config->numAttrs);
}

using ConfigureCall = unsigned(dim3, dim3, size_t, cudaStream_t);
constexpr auto kConfigureLaunch = [](HookedCall& call, ConfigureCall* original, auto... values) {
  call.NoteLaunchSite();
  return original(values...);
};

}  // namespace

Operation Kernel(const void* function, dim3 grid, dim3 block, void** arguments,
                 size_t shared_bytes) {
  return {LaunchKernel{
      .function = function,
      .launch = {"", {grid.x, grid.y, grid.z}, {block.x, block.y, block.z}, shared_bytes},
      .arguments = arguments}};
}

Operation WithPackedArguments(Operation launch, void** extra) {
  LaunchKernel& kernel = *launch.As<LaunchKernel>();
  // Bindings pass an `extra` that names no buffer beside the arguments.
  std::optional<std::vector<std::byte>> packed = PackedArguments(extra);
  if (kernel.arguments != nullptr) return packed && !packed->empty() ? Malformed() : launch;
  kernel.packed = std::move(packed);
  return launch;
}

HookRows LaunchHooks() {
  using enum Trait;
  using GetKernelCall = cudaError_t(const void**, const void*);
  return {
      CUDACHECK_ROW(cudaLaunchKernel, kAsyncCall<Kernel>).With(kLaunch),
      RowAs<decltype(cudaLaunchKernel), kAsyncCall<Kernel>>("__cudaLaunchKernel").With(kLaunch),
      CUDACHECK_ROW(cudaLaunchCooperativeKernel, kAsyncCall<CooperativeKernel>).With(kLaunch),
      CUDACHECK_ROW(cudaLaunchKernelExC, kCall<KernelWithAttributes>).With(kLaunch),
      CUDACHECK_ROW(cudaGraphLaunch, kAsyncCall<GraphLaunch>).With(kLaunch),
      RowAs<ConfigureCall, kConfigureLaunch>("__cudaPushCallConfiguration").With(kStartUp),
      RowAs<GetKernelCall, NoteKernelHandle>("cudaGetKernel"),
      RowAs<GetKernelCall, NoteKernelHandle>("cudaGetFuncBySymbol"),
      RowAs<GetKernelCall, NoteKernelHandle>("__cudaGetKernel").With(kNoStatus),
  };
}

HookRows DriverLaunchHooks() {
  using enum Trait;
  return {
      CUDACHECK_ROW(cuLaunchKernel, kCall<DriverKernel>).With(kLaunch),
      CUDACHECK_ROW(cuLaunchCooperativeKernel, kCall<kCooperativeDriverKernel>).With(kLaunch),
      CUDACHECK_ROW(cuLaunchKernelEx, kCall<DriverKernelWithAttributes>).With(kLaunch),
      CUDACHECK_ROW(cuGraphLaunch, kAsyncCall<GraphLaunch>).With(kLaunch),
      RowAs<AnySignature, kUndecoded>(
          "cuLaunch,cuLaunchGrid*,cuLaunchCooperativeKernelMultiDevice"),
  };
}

}  // namespace cudacheck
