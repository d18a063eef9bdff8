// The runtime's calls that launch work, order it and wait for it.
#include "preload/decoders/common.h"

namespace cudacheck {
namespace {

Operation CooperativeKernel(const void* function, dim3 grid, dim3 block, void** arguments,
                            size_t shared_bytes) {
  Operation operation = Kernel(function, grid, block, arguments, shared_bytes);
  operation.As<LaunchKernel>()->cooperative = true;
  return operation;
}

Operation KernelWithAttributes(const cudaLaunchConfig_t* config, const void* function,
                               void** arguments) {
  if (config == nullptr || (config->numAttrs != 0 && config->attrs == nullptr)) return Malformed();
  Operation operation =
      Kernel(function, config->gridDim, config->blockDim, arguments, config->dynamicSmemBytes);
  LaunchKernel& kernel = *operation.As<LaunchKernel>();
  kernel.attributes = {config->attrs, config->numAttrs};
  for (const cudaLaunchAttribute& attribute : kernel.attributes) {
    if (attribute.id == cudaLaunchAttributeCooperative)
      kernel.cooperative = attribute.val.cooperative;
  }
  return InStream(std::move(operation), config->stream);
}

Operation HostFunctionIn(cudaStream_t stream, cudaHostFn_t function, void* data) {
  return function != nullptr ? InStream({HostFunction{function, data}}, stream) : Malformed();
}

Operation Callback(cudaStream_t stream, cudaStreamCallback_t callback, void* data, unsigned flags) {
  if (callback == nullptr || flags != 0) return Malformed();
  return InStream({HostFunction{nullptr, data, callback, stream}}, stream);
}

Operation RecordWithFlags(cudaEvent_t event, cudaStream_t stream, unsigned flags) {
  return InStream({RecordEvent{event, flags}}, stream);
}

Operation Record(cudaEvent_t event) { return {RecordEvent{event}}; }

Operation StreamWait(cudaStream_t stream, cudaEvent_t event, unsigned flags) {
  return InStream({AwaitEvent{event, flags}}, stream);
}

enum Waiting : bool { kWaits, kOnlyAsks };

Operation WaitForDevice() { return {HostWait{}}; }

template <Waiting kWaiting>
Operation WaitForStream(cudaStream_t stream) {
  return {.action = HostWait{HostWait::Target::kStream, nullptr, kWaiting}, .stream = stream};
}

template <Waiting kWaiting>
Operation WaitForEvent(cudaEvent_t event) {
  return {HostWait{HostWait::Target::kEvent, event, kWaiting}};
}

cudaError_t NoteKernelHandle(HookedCall& call, const void** handle, const void* stub) {
  const cudaError_t status = call.Query(Arguments(handle, stub));
  if (status == cudaSuccess) call.session().modules().AddKernelHandle(*handle, stub);
  return status;
}

}  // namespace

Operation Kernel(const void* function, dim3 grid, dim3 block, void** arguments,
                 size_t shared_bytes) {
  return {LaunchKernel{
      .function = function,
      .launch = {"", {grid.x, grid.y, grid.z}, {block.x, block.y, block.z}, shared_bytes},
      .arguments = arguments}};
}

HookRows WorkHooks() {
  using enum Trait;
  using GetKernelCall = cudaError_t(const void**, const void*);
  return {
      CUDACHECK_ROW(cudaLaunchKernel, kAsyncCall<Kernel>).With(kLaunch),
      RowAs<decltype(cudaLaunchKernel), kAsyncCall<Kernel>>("__cudaLaunchKernel").With(kLaunch),
      CUDACHECK_ROW(cudaLaunchCooperativeKernel, kAsyncCall<CooperativeKernel>).With(kLaunch),
      CUDACHECK_ROW(cudaLaunchKernelExC, kCall<KernelWithAttributes>).With(kLaunch),
      CUDACHECK_ROW(cudaGraphLaunch, kAsyncCall<GraphLaunch>).With(kLaunch),
      RowAs<GetKernelCall, NoteKernelHandle>("cudaGetKernel"),
      RowAs<GetKernelCall, NoteKernelHandle>("__cudaGetKernel").With(kNoStatus),
      CUDACHECK_ROW(cudaLaunchHostFunc, kCall<HostFunctionIn>),
      CUDACHECK_ROW(cudaStreamAddCallback, kCall<Callback>),

      CUDACHECK_ROW(cudaEventRecord, kAsyncCall<Record>),
      CUDACHECK_ROW(cudaEventRecordWithFlags, kCall<RecordWithFlags>),
      CUDACHECK_ROW(cudaStreamWaitEvent, kCall<StreamWait>),
      CUDACHECK_ROW(cudaDeviceSynchronize, kCall<WaitForDevice>),
      RowAs<decltype(cudaDeviceSynchronize), kCall<WaitForDevice>>("cudaThreadSynchronize"),
      CUDACHECK_ROW(cudaStreamSynchronize, kCall<WaitForStream<kWaits>>),
      CUDACHECK_ROW(cudaStreamQuery, kCall<WaitForStream<kOnlyAsks>>),
      CUDACHECK_ROW(cudaEventSynchronize, kCall<WaitForEvent<kWaits>>),
      CUDACHECK_ROW(cudaEventQuery, kCall<WaitForEvent<kOnlyAsks>>),
  };
}

}  // namespace cudacheck
