// The fake libcudart: the calls that take a stream, but for copies and sets.
#include "tests/fake_gpu/default_stream.h"
#include "tests/fake_gpu/runtime.h"

namespace cudacheck::fake_gpu {
namespace {

// Without a pool, the memory is on the stream's device.
cudaError_t AllocateInStream(void** result, size_t size, const Pool* pool, cudaStream_t stream) {
  return RuntimeCall([&](Card& card) {
    Require(result != nullptr);
    const Pool from = pool != nullptr
                          ? *pool
                          : Pool{MemoryKind::kDevice, card.queue().StreamOf(Named(stream)).device};
    *result =
        reinterpret_cast<void*>(CardAt(from.device).AllocateAsync(size, from.kind, Named(stream)));
  });
}

cudaError_t LaunchStub(const void* stub, const Geometry& geometry, void** arguments,
                       cudaStream_t stream) {
  return RuntimeCall([&](Card& card) {
    card.queue().Submit(Named(stream), KernelLaunch(KernelOf(card, stub), geometry, arguments));
  });
}

}  // namespace

extern "C" {

cudaError_t cudaStreamGetFlags(cudaStream_t stream, unsigned* flags) {
  return RuntimeCall([&](Card& card) { *flags = card.queue().StreamOf(Named(stream)).flags(); });
}
cudaError_t cudaStreamSynchronize(cudaStream_t stream) {
  return RuntimeCall([&](Card& card) { card.queue().Await(Named(stream)); });
}
cudaError_t cudaStreamQuery(cudaStream_t stream) {
  return RuntimeCall([&](Card& card) { card.Poll([&] { card.queue().Await(Named(stream)); }); });
}
cudaError_t cudaStreamWaitEvent(cudaStream_t stream, cudaEvent_t event, unsigned flags) {
  return RuntimeCall(
      [&](Card& card) { card.queue().SubmitWait(Named(stream), From<Event>(event), flags); });
}
cudaError_t cudaLaunchHostFunc(cudaStream_t stream, cudaHostFn_t function, void* data) {
  return RuntimeCall(
      [&](Card& card) { card.queue().Submit(Named(stream), [=] { function(data); }); });
}
cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream) {
  return RuntimeCall([&](Card& card) { card.queue().Record(From<Event>(event), Named(stream)); });
}
cudaError_t cudaEventRecordWithFlags(cudaEvent_t event, cudaStream_t stream, unsigned flags) {
  return RuntimeCall(
      [&](Card& card) { card.queue().Record(From<Event>(event), Named(stream), flags); });
}

cudaError_t cudaMallocAsync(void** result, size_t size, cudaStream_t stream) {
  return AllocateInStream(result, size, nullptr, stream);
}
cudaError_t cudaMallocFromPoolAsync(void** result, size_t size, cudaMemPool_t pool,
                                    cudaStream_t stream) {
  return AllocateInStream(result, size, &From<Pool>(pool), stream);
}
cudaError_t cudaFreeAsync(void* base, cudaStream_t stream) {
  return RuntimeCall([&](Card& card) { card.FreeAsync(AddressFrom(base), Named(stream)); });
}

// nvcc's code calls this one, with a handle from __cudaGetKernel.
cudaError_t __CUDART_API_PTSZ(__cudaLaunchKernel)(const void* const* handle, dim3 grid, dim3 block,
                                                  void** arguments, size_t shared_bytes,
                                                  cudaStream_t stream) {
  return LaunchStub(*handle, {grid, block, shared_bytes}, arguments, stream);
}
cudaError_t cudaLaunchKernel(const void* stub, dim3 grid, dim3 block, void** arguments,
                             size_t shared_bytes, cudaStream_t stream) {
  return LaunchStub(stub, {grid, block, shared_bytes}, arguments, stream);
}
cudaError_t cudaLaunchCooperativeKernel(const void* stub, dim3 grid, dim3 block, void** arguments,
                                        size_t shared_bytes, cudaStream_t stream) {
  return LaunchStub(
      stub, {.grid = grid, .block = block, .shared_bytes = shared_bytes, .cooperative = true},
      arguments, stream);
}
cudaError_t cudaLaunchKernelExC(const cudaLaunchConfig_t* config, const void* stub,
                                void** arguments) {
  if (config->numAttrs != 0) Lacks("launch attributes");
  return LaunchStub(stub, {config->gridDim, config->blockDim, config->dynamicSmemBytes}, arguments,
                    config->stream);
}

cudaError_t cudaStreamBeginCapture(cudaStream_t stream, cudaStreamCaptureMode) {
  return RuntimeCall([&](Card& card) { card.queue().BeginCapture(Named(stream)); });
}
cudaError_t cudaStreamEndCapture(cudaStream_t stream, cudaGraph_t* graph) {
  return RuntimeCall([&](Card& card) {
    Require(graph != nullptr);
    *graph = nullptr;
    Give(graph, card.queue().EndCapture(Named(stream)).release());
  });
}
cudaError_t cudaGraphLaunch(cudaGraphExec_t executable, cudaStream_t stream) {
  return RuntimeCall(
      [&](Card& card) { card.queue().Launch(From<Executable>(executable), Named(stream)); });
}

}  // extern "C"
}  // namespace cudacheck::fake_gpu
