// The thread's last error in the current Call's runtime, with the errors that we make up.
#pragma once

#include <cuda_runtime_api.h>

#include "device/call.h"

namespace cudacheck::gpu {

cudaError_t SetLastError(cudaError_t status);
cudaError_t GetLastError();
cudaError_t PeekAtLastError();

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
