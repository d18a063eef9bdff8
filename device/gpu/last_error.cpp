#include "device/gpu/last_error.h"

namespace cudacheck::gpu {
namespace {

// It is older than any error that the runtime itself holds.
struct Held {
  const Library* runtime = nullptr;
  cudaError_t status = cudaSuccess;
};
[[gnu::tls_model("initial-exec")]] constinit thread_local Held held;

}  // namespace

LastErrorKeeper::LastErrorKeeper(const Library& runtime)
    : take_(runtime.Original<cudaError_t()>("cudaGetLastError")) {
  if (const cudaError_t status = take_(); status != cudaSuccess) held = {&runtime, status};
}

cudaError_t SetLastError(cudaError_t status) {
  const Library& runtime = *Call::Current()->entry().library;
  const LastErrorKeeper keeper(runtime);
  held = {&runtime, status};
  return status;
}

cudaError_t PeekAtLastError() {
  const Call& call = *Call::Current();
  const cudaError_t status = call.Original<cudaError_t()>()();
  return status == cudaSuccess && held.runtime == call.entry().library ? held.status : status;
}

cudaError_t GetLastError() {
  const cudaError_t status = PeekAtLastError();  // the original of this Call takes it
  if (held.runtime == Call::Current()->entry().library) held = {};
  return status;
}

}  // namespace cudacheck::gpu
