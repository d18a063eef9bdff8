// The calls that load and link modules are queries to a device. Their many forms differ only in how
// they name the code, so a device gets the arguments of these signatures in place of the call's
// own.
#pragma once

#include <cuda.h>
#include <cuda_runtime_api.h>

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "operations/module_registry.h"

namespace cudacheck {

// The options for the driver's compiler. Some of them are its results.
struct JitOptions {
  unsigned count = 0;
  const CUjit_option* keys = nullptr;
  void** values = nullptr;
};

// `code` has no image if a file cannot be read. The device may fill in its context.
using LoadCall = cudaError_t(void** handle, LoadedCode* code, const JitOptions* options);
using CreateLinkCall = cudaError_t(void** handle, const JitOptions* options);
using AddToLinkCall = cudaError_t(void* handle, const std::vector<std::string>* images);
using CompleteLinkCall = cudaError_t(void* handle, void** image, size_t* size,
                                     const std::vector<std::string>* inputs);

inline constexpr std::string_view kLoadCalls[] = {
    "cuModuleLoad",      "cuModuleLoadData",      "cuModuleLoadDataEx",  "cuModuleLoadFatBinary",
    "cuLibraryLoadData", "cuLibraryLoadFromFile", "cudaLibraryLoadData", "cudaLibraryLoadFromFile"};
// These keep their own arguments: two results, the module and the name.
inline constexpr std::string_view kVariableCalls[] = {"cuModuleGetGlobal_v2", "cuLibraryGetGlobal",
                                                      "cuLibraryGetManaged", "cudaLibraryGetGlobal",
                                                      "cudaLibraryGetManaged"};
using FindVariableCall = cudaError_t(Address* address, size_t* size, void* module,
                                     const char* name);

}  // namespace cudacheck
