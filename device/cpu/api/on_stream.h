// Rows for the calls whose first argument is a stream.
#pragma once

#include "device/cpu/api/api.h"

namespace cudacheck::cpu::cudart {

template <auto kFunction>
struct OnStream;

template <typename... Arguments, cudaError_t (*kFunction)(Runtime&, Stream&, Arguments...)>
struct OnStream<kFunction> {
  static cudaError_t Enter(Runtime& runtime, cudaStream_t handle, Arguments... arguments) {
    std::shared_ptr<Stream> stream = runtime.streams.Find(handle);
    if (stream == nullptr) return cudaErrorInvalidResourceHandle;
    return kFunction(runtime, *stream, arguments...);
  }
};

template <auto kFunction>
ApiRow StreamRow(std::string_view name) {
  return Row<OnStream<kFunction>::Enter>(name);
}

}  // namespace cudacheck::cpu::cudart
