// Launching kernels, and the hidden calls that nvcc generates around <<<>>>.
#include "device/cpu/api/api.h"
#include "device/cpu/api/make_work.h"

namespace cudacheck::cpu::cudart {
namespace {

struct Configuration {
  LaunchShape shape;
  cudaStream_t stream = nullptr;
};

// A launch's arguments may launch too. A ring, since an exception between push and pop leaves its
// entry behind.
struct ConfigurationStack {
  static constexpr size_t kDepth = 16;
  Configuration entries[kDepth];
  size_t top = 0;
};
constinit thread_local ConfigurationStack configurations;

unsigned PushConfiguration(dim3 grid, dim3 block, size_t shared_bytes, cudaStream_t stream) {
  configurations.entries[configurations.top++ % ConfigurationStack::kDepth] = {
      {grid, block, shared_bytes}, stream};
  return 0;
}

cudaError_t PopConfiguration(dim3* grid, dim3* block, size_t* shared_bytes, cudaStream_t* stream) {
  if (configurations.top == 0) return RememberError(cudaErrorMissingConfiguration);
  const Configuration& top =
      configurations.entries[--configurations.top % ConfigurationStack::kDepth];
  *grid = top.shape.grid;
  *block = top.shape.block;
  *shared_bytes = top.shape.shared_bytes;
  *stream = top.stream;
  return cudaSuccess;
}

char InitModule(void** handle) {
  ApiScope scope(Needs::kNothing);
  return static_cast<char>(scope.runtime().modules.Initialize(handle) == cudaSuccess);
}

// A kernel's handle is its stub.
cudaError_t GetKernel(Runtime& runtime, const void** handle, const void* stub) {
  return runtime.modules.IsKernel(stub) ? Give(handle, stub) : cudaErrorInvalidDeviceFunction;
}

cudaError_t SendKernel(Runtime& runtime, const void* kernel, const Configuration& configuration,
                       void** arguments) {
  KernelWork work;
  if (cudaError_t status = MakeLaunch(runtime, kernel, configuration.shape, arguments, work)) {
    return status;
  }
  return runtime.Submit(configuration.stream, std::move(work));
}

template <bool kCooperative>
cudaError_t LaunchKernel(Runtime& runtime, const void* kernel, dim3 grid, dim3 block,
                         void** arguments, size_t shared_bytes, cudaStream_t stream) {
  return SendKernel(runtime, kernel, {{grid, block, shared_bytes, kCooperative}, stream},
                    arguments);
}

cudaError_t LaunchWithAttributes(Runtime& runtime, const cudaLaunchConfig_t* config,
                                 const void* kernel, void** arguments) {
  constexpr int kCompletionEvent = 12;  // not in every toolkit's header
  if (config == nullptr || (config->numAttrs != 0 && config->attrs == nullptr)) {
    return cudaErrorInvalidValue;
  }
  Configuration configuration{{config->gridDim, config->blockDim, config->dynamicSmemBytes},
                              config->stream};
  // The other attributes are hints, or allow an overlap that need not happen.
  for (const cudaLaunchAttribute& attribute : std::span(config->attrs, config->numAttrs)) {
    const cudaLaunchAttributeValue& value = attribute.val;
    switch (static_cast<int>(attribute.id)) {
      case cudaLaunchAttributeCooperative:
        configuration.shape.cooperative = value.cooperative != 0;
        break;
      case cudaLaunchAttributeClusterDimension:
        if (value.clusterDim.x * value.clusterDim.y * value.clusterDim.z <= 1) break;
        return runtime.Unsupported("thread block clusters");
      case cudaLaunchAttributeProgrammaticEvent:
      case kCompletionEvent:
        return runtime.Unsupported("events as launch attributes");
      default:
        break;
    }
  }
  return SendKernel(runtime, kernel, configuration, arguments);
}

}  // namespace

std::vector<ApiRow> LaunchCalls() {
  return {
      BareRow("__cudaPushCallConfiguration", PushConfiguration),
      BareRow("__cudaPopCallConfiguration", PopConfiguration),
      BareRow("__cudaInitModule", InitModule),
      Row<GetKernel, Needs::kNothing>("__cudaGetKernel"),
      Row<GetKernel>("cudaGetKernel"),
      Row<GetKernel>("cudaGetFuncBySymbol"),
      Row<LaunchKernel<false>>("__cudaLaunchKernel"),
      Row<LaunchKernel<false>>("cudaLaunchKernel"),
      Row<LaunchKernel<true>>("cudaLaunchCooperativeKernel"),
      Row<LaunchWithAttributes>("cudaLaunchKernelExC"),
  };
}

}  // namespace cudacheck::cpu::cudart
