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
    : take_(CUDACHECK_ORIGINAL(runtime, cudaGetLastError)) {
  if (const cudaError_t status = take_(); status != cudaSuccess) held = {&runtime, status};
}

void SetLastError(const Library& runtime, cudaError_t status) {
  const LastErrorKeeper keeper(runtime);
  held = {&runtime, status};
}

cudaError_t PeekAtLastError(const Call& call) {
  const cudaError_t status = call.forward();
  return status == cudaSuccess && held.runtime == call.entry.library ? held.status : status;
}

cudaError_t TakeLastError(const Call& call) {
  // The original of this call takes the runtime's own error.
  const cudaError_t status = PeekAtLastError(call);
  if (held.runtime == call.entry.library) held = {};
  return status;
}

}  // namespace cudacheck::gpu
