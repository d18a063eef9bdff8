// What the files of the fake libcudart share.
#pragma once

#include <cuda_runtime_api.h>

#include "tests/fake_gpu/machine.h"

namespace cudacheck::fake_gpu {

// Call, with a failure kept as the last error.
cudaError_t WithoutContext(const std::function<void(Card&)>& body);
// The same, with the device's primary context made active and current.
cudaError_t RuntimeCall(const std::function<void(Card&)>& body);

// These load the module that registered the host's symbol, if need be.
Function& KernelOf(Card& card, const void* stub);
Range VariableOf(Card& card, const void* stand_in);
// Null if no module registered the function.
const void* StubOf(const Function& function);

struct Pool {
  MemoryKind kind;
  int device;
};

// The side of a 3D copy that starts at the position.
Rows RowsOf(const cudaPitchedPtr& pitched, cudaPos position);
void CheckPitches(const cudaMemcpy3DParms* copy);

}  // namespace cudacheck::fake_gpu
