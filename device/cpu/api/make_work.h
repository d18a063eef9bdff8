// From a call's arguments to checked work, for streams and graph nodes alike. A failure is the
// status that the real runtime gives.
#pragma once

#include <cuda_runtime_api.h>

#include "device/cpu/runtime/runtime.h"

namespace cudacheck::cpu::cudart {

// `work` has its rows, extent and kind.
cudaError_t CheckCopy(Runtime& runtime, CopyWork& work);
cudaError_t MakeCopy(Runtime& runtime, void* destination, const void* source, size_t size,
                     cudaMemcpyKind kind, CopyWork& work);
cudaError_t MakeCopy3D(Runtime& runtime, const cudaMemcpy3DParms* box, CopyWork& work);
cudaError_t MakeCopyToSymbol(Runtime& runtime, const void* symbol, const void* source, size_t size,
                             size_t offset, cudaMemcpyKind kind, CopyWork& work);
cudaError_t MakeCopyFromSymbol(Runtime& runtime, void* destination, const void* symbol, size_t size,
                               size_t offset, cudaMemcpyKind kind, CopyWork& work);

// `work` has all but its stack.
cudaError_t CheckSet(Runtime& runtime, SetWork& work);

struct LaunchShape {
  dim3 grid, block;
  size_t shared_bytes = 0;
  bool cooperative = false;
};

cudaError_t MakeLaunch(Runtime& runtime, const void* kernel, const LaunchShape& shape,
                       void** arguments, KernelWork& work);

}  // namespace cudacheck::cpu::cudart
