// The thread's last error in a runtime, with the errors that we make up.
#pragma once

#include <cuda_runtime_api.h>

#include "device/call.h"

namespace cudacheck::gpu {

void SetLastError(const Library& runtime, cudaError_t status);
// These carry out cudaGetLastError and cudaPeekAtLastError.
cudaError_t TakeLastError(const Call& call);
cudaError_t PeekAtLastError(const Call& call);

// Hides the errors of the runtime calls that we make while it lives.
class LastErrorKeeper {
 public:
  explicit LastErrorKeeper(const Library& runtime);
  ~LastErrorKeeper() { take_(); }
  LastErrorKeeper(const LastErrorKeeper&) = delete;
  LastErrorKeeper& operator=(const LastErrorKeeper&) = delete;

 private:
  cudaError_t (*take_)();
};

}  // namespace cudacheck::gpu
