// The fake libcudart: devices, errors, and the lives of streams and events.
#include <dlfcn.h>

#include <utility>

#include "tests/fake_gpu/runtime.h"

namespace cudacheck::fake_gpu {
namespace {

thread_local cudaError_t last_error = cudaSuccess;

// The checker knows a runtime by its opening the driver, as the real one does.
[[gnu::constructor]] void OpenDriver() { dlopen("libcuda.so.1", RTLD_LAZY); }

void MakeCurrent(Card& card) {
  card.Activate();
  ContextDevice() = card.device();
}

}  // namespace

cudaError_t WithoutContext(const std::function<void(Card&)>& body) {
  const cudaError_t status = Call(body);
  if (status != cudaSuccess && status != cudaErrorNotReady) last_error = status;
  return status;
}

cudaError_t RuntimeCall(const std::function<void(Card&)>& body) {
  return WithoutContext([&](Card& card) {
    MakeCurrent(card);
    body(card);
  });
}

extern "C" {

cudaError_t cudaRuntimeGetVersion(int* version) {
  *version = CUDART_VERSION;
  return cudaSuccess;
}
cudaError_t cudaGetLastError() { return std::exchange(last_error, cudaSuccess); }
cudaError_t cudaPeekAtLastError() { return last_error; }
const char* cudaGetErrorName(cudaError_t status) { return NameOfStatus(status); }
const char* cudaGetErrorString(cudaError_t status) { return NameOfStatus(status); }

cudaError_t cudaGetDeviceCount(int* count) {
  return WithoutContext([&](Card&) { *count = static_cast<int>(Cards().size()); });
}
cudaError_t cudaGetDevice(int* device) {
  return WithoutContext([&](Card& card) { *device = card.device(); });
}
cudaError_t cudaSetDevice(int device) {
  return WithoutContext([&](Card&) { MakeCurrent(CardAt(device)); });
}
cudaError_t cudaDeviceGetAttribute(int* value, cudaDeviceAttr attribute, int) {
  return RuntimeCall([&](Card&) { *value = DeviceAttribute(attribute); });
}
cudaError_t cudaDeviceGetLimit(size_t* value, cudaLimit limit) {
  return RuntimeCall([&](Card& card) { *value = card.Limit(limit); });
}
cudaError_t cudaDeviceSetLimit(cudaLimit limit, size_t value) {
  return RuntimeCall([&](Card& card) { card.Limit(limit) = value; });
}
cudaError_t cudaDeviceSynchronize() {
  return RuntimeCall([](Card& card) { card.Synchronize(); });
}
cudaError_t cudaDeviceReset() {
  last_error = cudaSuccess;
  return RuntimeCall([](Card& card) { card.Reset(); });
}

cudaError_t cudaStreamCreate(cudaStream_t* stream) {
  return RuntimeCall([&](Card& card) { *stream = card.queue().CreateStream(cudaStreamDefault); });
}
cudaError_t cudaStreamCreateWithFlags(cudaStream_t* stream, unsigned flags) {
  return RuntimeCall([&](Card& card) { *stream = card.queue().CreateStream(flags); });
}
cudaError_t cudaStreamCreateWithPriority(cudaStream_t* stream, unsigned flags, int) {
  return RuntimeCall([&](Card& card) { *stream = card.queue().CreateStream(flags); });
}
cudaError_t cudaStreamDestroy(cudaStream_t stream) {
  return RuntimeCall([&](Card& card) { card.queue().DestroyStream(stream); });
}

cudaError_t cudaEventCreate(cudaEvent_t* event) {
  return RuntimeCall([&](Card&) { Give(event, new Event); });
}
cudaError_t cudaEventCreateWithFlags(cudaEvent_t* event, unsigned) {
  return RuntimeCall([&](Card&) { Give(event, new Event); });
}
cudaError_t cudaEventDestroy(cudaEvent_t event) {
  return RuntimeCall([&](Card&) { delete &From<Event>(event); });
}
cudaError_t cudaEventSynchronize(cudaEvent_t event) {
  return RuntimeCall([&](Card& card) { card.queue().Await(From<Event>(event)); });
}
cudaError_t cudaEventQuery(cudaEvent_t event) {
  return RuntimeCall(
      [&](Card& card) { card.Poll([&] { card.queue().Await(From<Event>(event)); }); });
}

}  // extern "C"
}  // namespace cudacheck::fake_gpu
