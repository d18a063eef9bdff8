// What a case can ask the fake GPU. tests/fake_gpu/README.md lists the counts.
#pragma once

#include <cuda.h>
#include <dlfcn.h>

#include "../../gpu/parts/must.h"

#define NAME(function) #function
// Calls the version of the function that cuda.h names.
#define DRIVER(function, ...)                 \
  MUST(reinterpret_cast<decltype(&function)>( \
           dlsym(dlopen("libcuda.so.1", RTLD_LAZY), NAME(function)))(__VA_ARGS__) == CUDA_SUCCESS)

inline size_t FakeGpuCount(const char* what) {
  void* count = dlsym(dlopen("libcuda.so.1", RTLD_LAZY), "fakeGpuCount");
  MUST(count != nullptr);
  return reinterpret_cast<size_t (*)(const char*)>(count)(what);
}
