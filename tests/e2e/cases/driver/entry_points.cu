// A program that was not linked with the driver finds its functions, each in the version asked for.
// not on the fake GPU: it has no cuGetProcAddress
// toolkit: 12
#include <dlfcn.h>

#include "parts/driver.h"

int main() {
  void* driver = dlopen("libcuda.so.1", RTLD_NOW);
  MUST(driver != nullptr);
  auto* find = (decltype(&cuGetProcAddress))dlsym(driver, "cuGetProcAddress_v2");
  CUdriverProcAddressQueryResult outcome;
  const auto entry = [&](const char* name, int version, int flags = 0) {
    void* function = &outcome;
    DRIVER(find(name, &function, version, flags, &outcome));
    return function;
  };
  MUST(entry("cuMemAlloc", 3010) == dlsym(driver, "cuMemAlloc"));
  MUST(entry("cuMemAlloc", 3020) == dlsym(driver, "cuMemAlloc_v2"));
  MUST(entry("cuCtxCreate", 11040) == dlsym(driver, "cuCtxCreate_v3"));
  const int per_thread = CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM;
  MUST(entry("cuMemcpyHtoD", 12000, per_thread) == dlsym(driver, "cuMemcpyHtoD_v2_ptds"));
  MUST(entry("cuMemFree", 12000, per_thread) == dlsym(driver, "cuMemFree_v2"));
  MUST(entry("cuLaunchKernelEx", 11000) == nullptr);
  MUST(outcome == CU_GET_PROC_ADDRESS_VERSION_NOT_SUFFICIENT);
  MUST(entry("cuNothing", 12000) == nullptr && outcome == CU_GET_PROC_ADDRESS_SYMBOL_NOT_FOUND);

  DRIVER(cudaFree(nullptr));
  decltype(&cuCtxGetCurrent) get_current = nullptr;
#if CUDART_VERSION >= 12050
  DRIVER(cudaGetDriverEntryPointByVersion("cuCtxGetCurrent", (void**)&get_current, 12000, 0));
#else
  DRIVER(cudaGetDriverEntryPoint("cuCtxGetCurrent", (void**)&get_current, 0));
#endif
  CUcontext context = nullptr;
  DRIVER(get_current(&context));
  puts(context != nullptr ? "ok" : "no context");
}
