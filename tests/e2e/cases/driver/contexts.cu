// The stack of contexts, and what a context takes with it when it ends.
// libraries: cuda
#include "parts/driver.h"

int main() {
  CUcontext first = nullptr, second = nullptr, current = nullptr;
  GIVES(CUDA_ERROR_NOT_INITIALIZED, cuCtxGetCurrent(&current));
  DRIVER(cuInit(0));
  DRIVER(cuCtxGetCurrent(&current));
  MUST(current == nullptr);
  GIVES(CUDA_ERROR_INVALID_CONTEXT, cuCtxPopCurrent(&current));
  CUmodule module = nullptr;
  GIVES(CUDA_ERROR_INVALID_CONTEXT, cuModuleLoadData(&module, kRampPtx));

  CUdeviceptr kept = 0, lost = 0;
  DRIVER(CreateContext(&first));
  DRIVER(cuMemAlloc(&kept, 16));
  DRIVER(LaunchRamp(LoadKernel(kRampPtx, "ramp"), kept, 4, 10));
  for (int round = 0; round < 3; round++) {
    DRIVER(CreateContext(&second));
    DRIVER(cuMemAlloc(&lost, 16));
    DRIVER(LaunchRamp(LoadKernel(kRampPtx, "ramp"), lost, 4, round));
    MUST(IntAt(lost, 3) == 3 + round);
    DRIVER(cuCtxDestroy(second));
  }
  DRIVER(cuCtxPopCurrent(&current));
  MUST(current == first);
  DRIVER(cuCtxPushCurrent(first));
  MUST(IntAt(kept, 3) == 13);
  GIVES(CUDA_ERROR_NOT_FOUND, cuMemGetAddressRange(&kept, nullptr, lost));

  unsigned flags = 0;
  int is_active = 1;
  DRIVER(cuDevicePrimaryCtxGetState(0, &flags, &is_active));
  MUST(is_active == 0);
  DRIVER(cuCtxDestroy(first));
  puts("ok");
}
