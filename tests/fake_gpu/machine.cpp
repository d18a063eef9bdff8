#include "tests/fake_gpu/machine.h"

#include <unistd.h>

#include <cstdlib>
#include <mutex>

namespace cudacheck::fake_gpu {
namespace {

struct Machine {
  Machine() {
    const char* setting = std::getenv("FAKE_GPU_DEVICES");
    const int count = setting != nullptr ? std::atoi(setting) : 1;
    if (count < 1) Lacks(std::string("FAKE_GPU_DEVICES=") + setting);
    for (int device = 0; device < count; ++device) cards.emplace_back(device, scheduler, queue);
  }

  Scheduler scheduler{[this](const Task& task) { return cards[task.device].Run(task.action); }};
  Queue queue{scheduler};
  std::deque<Card> cards;
};

}  // namespace

cudaError_t Call(const std::function<void(Card&)>& body) {
  // A copy from a bad host address crashes inside the call, and the checker's signal handler then
  // asks the driver about the address.
  static auto& mutex = *new std::recursive_mutex;
  try {
    const std::lock_guard lock(mutex);
    body(CardAt(CurrentDevice()));
    return cudaSuccess;
  } catch (const Failure& failure) {
    return failure.status;
  } catch (const Stalled&) {
    while (true) pause();
  }
}

std::deque<Card>& Cards() {
  static Machine& machine = *new Machine;
  return machine.cards;
}

Card& CardAt(int device) {
  Require(device >= 0 && device < std::ssize(Cards()), cudaErrorInvalidDevice);
  return Cards()[device];
}

Card& CardOf(CUcontext context) {
  for (Card& card : Cards()) {
    if (context != nullptr ? card.context() == context : card.device() == ContextDevice())
      return card;
  }
  throw Failure{cudaErrorDeviceUninitialized};
}

Card* OwnerOf(Address address) {
  const auto object = Hardware::Find(address);
  for (Card& card : Cards()) {
    if (object && card.Owns(object->range.begin)) return &card;
  }
  return nullptr;
}

int DeviceOf(Address address) {
  const Card* owner = OwnerOf(address);
  return owner != nullptr ? owner->device() : cudaInvalidDeviceId;
}

Module& ModuleOf(const void* handle) {
  for (const Card& card : Cards()) {
    for (const std::shared_ptr<Module>& module : card.modules()) {
      if (module.get() == handle) return *module;
    }
  }
  throw Failure{cudaErrorInvalidResourceHandle};
}

Function& FunctionOf(const void* handle) {
  for (const Card& card : Cards()) {
    for (const std::shared_ptr<Module>& module : card.modules()) {
      for (auto& [name, function] : module->functions) {
        if (&function == handle) return function;
      }
    }
  }
  throw Failure{cudaErrorInvalidResourceHandle};
}

const char* NameOfStatus(int status) {
#define STATUS(name) \
  if (status == (name)) return #name
  STATUS(cudaSuccess);
  STATUS(cudaErrorInvalidValue);
  STATUS(cudaErrorMemoryAllocation);
  STATUS(cudaErrorInvalidConfiguration);
  STATUS(cudaErrorInvalidPitchValue);
  STATUS(cudaErrorInvalidSymbol);
  STATUS(cudaErrorInvalidMemcpyDirection);
  STATUS(cudaErrorInvalidDeviceFunction);
  STATUS(cudaErrorInvalidDevice);
  STATUS(cudaErrorDeviceUninitialized);
  STATUS(cudaErrorInvalidResourceHandle);
  STATUS(cudaErrorIllegalState);
  STATUS(cudaErrorSymbolNotFound);
  STATUS(cudaErrorNotReady);
  STATUS(cudaErrorIllegalAddress);
  STATUS(cudaErrorPeerAccessAlreadyEnabled);
  STATUS(cudaErrorPeerAccessNotEnabled);
  STATUS(cudaErrorAssert);
  STATUS(cudaErrorHostMemoryAlreadyRegistered);
  STATUS(cudaErrorHostMemoryNotRegistered);
  STATUS(cudaErrorMisalignedAddress);
  STATUS(cudaErrorLaunchFailure);
  STATUS(cudaErrorNotSupported);
  STATUS(cudaErrorStreamCaptureUnsupported);
  STATUS(cudaErrorStreamCaptureMerge);
  STATUS(cudaErrorStreamCaptureUnmatched);
  STATUS(cudaErrorStreamCaptureUnjoined);
  STATUS(cudaErrorStreamCaptureIsolation);
  STATUS(cudaErrorStreamCaptureImplicit);
  STATUS(cudaErrorCapturedEvent);
#undef STATUS
  return "an unknown status";
}

}  // namespace cudacheck::fake_gpu
