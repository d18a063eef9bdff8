// The fake GPU's devices together, as its driver and its runtime share them.
#pragma once

#include "tests/fake_gpu/card.h"

namespace cudacheck::fake_gpu {

// Runs the body of a call on the thread's current card, under the machine's one lock, and gives the
// status that it throws. A call that stalls never returns.
cudaError_t Call(const std::function<void(Card&)>& body);

// These are for the body of a call.

// As many as FAKE_GPU_DEVICES says.
std::deque<Card>& Cards();
Card& CardAt(int device);
// The context's card; the current one for null.
Card& CardOf(CUcontext context);
// The card that allocated, registered or loaded the byte. Null if there is none.
Card* OwnerOf(Address address);
// Its ordinal, or cudaInvalidDeviceId.
int DeviceOf(Address address);

Module& ModuleOf(const void* handle);
Function& FunctionOf(const void* handle);

const char* NameOfStatus(int status);

}  // namespace cudacheck::fake_gpu
