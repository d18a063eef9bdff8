// For the files of the fake libcudart that are compiled twice. With this macro, CUDA's header gives
// their entry points the suffix _ptsz or _ptds. So neither version calls the other, which the
// checker would take for a second call of the program's.
#pragma once

#include <cuda_runtime_api.h>

namespace cudacheck::fake_gpu {

// The stream that a handle stands for. It is static because it differs between the two versions.
static inline cudaStream_t Named(cudaStream_t handle) {
#ifdef CUDA_API_PER_THREAD_DEFAULT_STREAM
  return handle != nullptr ? handle : cudaStreamPerThread;
#else
  return handle != nullptr ? handle : cudaStreamLegacy;
#endif
}

}  // namespace cudacheck::fake_gpu
