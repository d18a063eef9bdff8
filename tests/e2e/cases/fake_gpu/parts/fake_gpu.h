// What a case can ask the fake GPU. tests/fake_gpu/README.md lists the counts.
#pragma once

#include <dlfcn.h>

#include "../../gpu/parts/must.h"

inline size_t FakeGpuCount(const char* what) {
  void* count = dlsym(dlopen("libcuda.so.1", RTLD_LAZY), "fakeGpuCount");
  MUST(count != nullptr);
  return reinterpret_cast<size_t (*)(const char*)>(count)(what);
}
