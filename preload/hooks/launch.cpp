// The runtime's calls that launch kernels.
#include <array>

#include "preload/hooks/checked_calls.h"

namespace cudacheck {
namespace {

cudaError_t CheckedLaunch(HookedCall& call, const void* function, dim3 grid, dim3 block,
                          void** arguments, size_t shared_bytes, Forwarder forward) {
  LaunchEvent event{.call = call.Site(),
                    .kernel = call.device().FindKernel(function),
                    .arguments = arguments,
                    .device = call.device().CurrentOrdinal()};
  event.launch = {event.kernel != nullptr ? std::string_view(event.kernel->name) : "",
                  {grid.x, grid.y, grid.z},
                  {block.x, block.y, block.z},
                  shared_bytes,
                  event.call.stack};
  call.analyzer().BeforeLaunch(event);
  const cudaError_t status = forward();
  if (status == cudaSuccess) {
    call.session().CountLaunch();
  } else if (call.analyzer().OnFailedLaunch(event.launch, call.device().LimitsOf(function))) {
    call.MarkExplained();
  }
  return status;
}

cudaError_t LaunchKernel(HookedCall& call, const void* function, dim3 grid, dim3 block,
                         void** arguments, size_t shared_bytes, cudaStream_t stream) {
  return CheckedLaunch(call, function, grid, block, arguments, shared_bytes, [&] {
    return call.Forward(function, grid, block, arguments, shared_bytes, stream);
  });
}

cudaError_t LaunchKernelEx(HookedCall& call, const cudaLaunchConfig_t* config, const void* function,
                           void** arguments) {
  const auto forward = [&] { return call.Forward(config, function, arguments); };
  if (config == nullptr) return forward();
  return CheckedLaunch(call, function, config->gridDim, config->blockDim, arguments,
                       config->dynamicSmemBytes, forward);
}

cudaError_t GraphLaunch(HookedCall& call, cudaGraphExec_t graph, cudaStream_t stream) {
  call.session().CountLaunch();
  return call.Forward(graph, stream);
}

}  // namespace

std::span<const HookRow> LaunchHooks() {
  static const std::array rows{
      Row<LaunchKernel>("cudaLaunchKernel", kLaunches),
      Row<LaunchKernel>("__cudaLaunchKernel", kLaunches),
      Row<LaunchKernel>("cudaLaunchCooperativeKernel", kLaunches),
      Row<LaunchKernelEx>("cudaLaunchKernelExC", kLaunches),
      Row<GraphLaunch>("cudaGraphLaunch", kLaunches | kWrites),
      Row<PassOn>("__cudaPushCallConfiguration", kNoStatus),
      Row<PassOn>("__cudaPopCallConfiguration", kNoStatus),
      Row<PassOn>("__cudaGetKernel", kNoStatus),
      Row<PassOn>("__cudaInitModule", kNoStatus),
  };
  return rows;
}

}  // namespace cudacheck
