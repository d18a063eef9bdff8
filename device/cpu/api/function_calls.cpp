// A kernel's attributes and occupancy.
#include <algorithm>
#include <cstring>

#include "device/cpu/api/api.h"
#include "device/cpu/runtime/card.h"

namespace cudacheck::cpu::cudart {
namespace {

// For a call whose subject is a kernel.
template <auto kBody, typename... Values>
cudaError_t OnKernel(Runtime& runtime, const Call& call, const void* kernel, Values... values) {
  Function* function = nullptr;
  const int version = call.entry.library->RuntimeVersion();
  if (cudaError_t status = runtime.modules.FindFunction(kernel, version, CurrentDevice(), function))
    return status;
  return kBody(*function, values...);
}

// The same, where the result comes first.
template <auto kBody, typename Result, typename... Values>
cudaError_t AskKernel(Runtime& runtime, const Call& call, Result result, const void* kernel,
                      Values... values) {
  return OnKernel<kBody>(runtime, call, kernel, result, values...);
}

// A kernel's handle is its stub.
cudaError_t GetKernel(Runtime& runtime, const void** handle, const void* stub) {
  return runtime.context.modules.FindKernel(stub) != nullptr ? Give(handle, stub)
                                                             : cudaErrorInvalidDeviceFunction;
}

cudaError_t WriteAttributes(const Function& function, cudaFuncAttributes* attributes) {
  if (attributes == nullptr) return cudaErrorInvalidValue;
  // The struct of 11.8 ends after the carve-out; later ones go on with 22 ints.
  constexpr size_t kSizeBefore12 = 56, kSize = 144;
  std::memset(static_cast<void*>(attributes), 0,
              function.known->module->runtime->RuntimeVersion() >= 12000 ? kSize : kSizeBefore12);
  const engine::KernelFacts& facts = function.facts;
  attributes->sharedSizeBytes = facts.static_shared_bytes;
  attributes->localSizeBytes = facts.local_bytes;
  attributes->maxThreadsPerBlock = static_cast<int>(facts.max_threads);
  attributes->numRegs = card::kRegistersPerThread;
  attributes->ptxVersion = static_cast<int>(facts.target);
  attributes->binaryVersion = card::kArchitecture;
  attributes->maxDynamicSharedSizeBytes = static_cast<int>(function.dynamic_shared_limit);
  attributes->preferredShmemCarveout = function.carveout;
  return cudaSuccess;
}

cudaError_t SetAttributeForDevice(Runtime& runtime, const Call& call, const void* kernel,
                                  int attribute, int value, int device) {
  if (cudaError_t status = runtime.CheckDevice(device)) return status;
  Function* function = nullptr;
  const int version = call.entry.library->RuntimeVersion();
  if (cudaError_t status = runtime.modules.FindFunction(kernel, version, device, function))
    return status;
  switch (attribute) {
    case cudaFuncAttributeMaxDynamicSharedMemorySize:
      if (value < 0 || value + function->facts.static_shared_bytes > card::kOptInSharedBytes) {
        return cudaErrorInvalidValue;
      }
      return Give(&function->dynamic_shared_limit, value);
    case cudaFuncAttributePreferredSharedMemoryCarveout:
      return value < -1 || value > 100 ? cudaErrorInvalidValue : Give(&function->carveout, value);
    default:
      return attribute > cudaFuncAttributePreferredSharedMemoryCarveout &&
                     attribute < cudaFuncAttributeMax
                 ? runtime.Unsupported("thread block clusters")
                 : cudaErrorInvalidValue;
  }
}

cudaError_t SetAttribute(Runtime& runtime, const Call& call, const void* kernel, int attribute,
                         int value) {
  return SetAttributeForDevice(runtime, call, kernel, attribute, value, CurrentDevice());
}

cudaError_t SetPreference(const Function&, unsigned preference) {
  return preference <= cudaFuncCachePreferEqual ? cudaSuccess : cudaErrorInvalidValue;
}

cudaError_t GetName(const Function& function, const char** name) {
  return Give(name, function.known->info.name.c_str());
}

cudaError_t GetParameter(const Function& function, size_t index, size_t* offset, size_t* size) {
  const std::vector<KernelParameter>& parameters = function.facts.info.parameters;
  if (index >= parameters.size()) return cudaErrorInvalidValue;
  if (size != nullptr) *size = parameters[index].size;
  return Give(offset, parameters[index].offset);
}

int ActiveBlocks(const Function& function, int threads, size_t shared_bytes) {
  if (threads > static_cast<int>(function.facts.max_threads) ||
      shared_bytes > function.dynamic_shared_limit) {
    return 0;
  }
  return card::ResidentBlocks(threads, function.facts.static_shared_bytes + shared_bytes);
}

// No flag changes the answer.
template <typename... Flags>
cudaError_t GetActiveBlocks(const Function& function, int* blocks, int threads, size_t shared_bytes,
                            Flags...) {
  if (threads <= 0) return cudaErrorInvalidValue;
  return Give(blocks, ActiveBlocks(function, threads, shared_bytes));
}

cudaError_t GetAvailableShared(const Function& function, size_t* bytes, int blocks, int threads) {
  if (threads <= 0 || blocks <= 0 || ActiveBlocks(function, threads, 0) < blocks) {
    return cudaErrorInvalidValue;
  }
  size_t fits = 0, too_much = function.dynamic_shared_limit + 1;
  while (too_much - fits > 1) {
    size_t middle = (fits + too_much) / 2;
    (ActiveBlocks(function, threads, middle) >= blocks ? fits : too_much) = middle;
  }
  return Give(bytes, fits);
}

}  // namespace

std::vector<Row> FunctionCalls() {
  return {
      Versioned<GetKernel, Needs::kNothing>("__cudaGetKernel"),
      Versioned<GetKernel>("cudaGetKernel"),
      Versioned<GetKernel>("cudaGetFuncBySymbol"),
      CUDACHECK_QUERY(cudaFuncGetAttributes, AskKernel<WriteAttributes, cudaFuncAttributes*>),
      CUDACHECK_QUERY(cudaFuncSetAttribute, SetAttribute),
      Versioned<SetAttributeForDevice>("cudaKernelSetAttributeForDevice"),
      CUDACHECK_QUERY(cudaFuncSetCacheConfig, OnKernel<SetPreference, unsigned>),
      CUDACHECK_QUERY(cudaFuncSetSharedMemConfig, OnKernel<SetPreference, unsigned>),
      Versioned<AskKernel<GetName, const char**>>("cudaFuncGetName"),
      Versioned<OnKernel<GetParameter, size_t, size_t*, size_t*>>("cudaFuncGetParamInfo"),
      CUDACHECK_QUERY(cudaOccupancyMaxActiveBlocksPerMultiprocessor,
                      AskKernel<GetActiveBlocks<>, int*, int, size_t>),
      CUDACHECK_QUERY(cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags,
                      AskKernel<GetActiveBlocks<unsigned>, int*, int, size_t, unsigned>),
      CUDACHECK_QUERY(cudaOccupancyAvailableDynamicSMemPerBlock,
                      AskKernel<GetAvailableShared, size_t*, int, int>),
  };
}

}  // namespace cudacheck::cpu::cudart
