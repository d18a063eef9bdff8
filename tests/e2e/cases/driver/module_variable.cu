// A module's constant is seen by its checked kernel, and has bounds.
// says: scale
// Its twin is built with FIXED.
// libraries: cuda
#include "parts/driver.h"

int main() {
  UsePrimaryContext();
  CUmodule module = nullptr;
  CUfunction ramp = nullptr;
  CUdeviceptr scale = 0, values = 0;
  DRIVER(cuModuleLoadData(&module, kRampPtx));
  DRIVER(cuModuleGetFunction(&ramp, module, "ramp"));
  DRIVER(cuModuleGetGlobal(&scale, nullptr, module, "scale"));
  DRIVER(cuMemAlloc(&values, 16));
  const int factors[] = {5, 7};
  for (const int& factor : factors) {
    DRIVER(cuMemcpyHtoD(scale, &factor, sizeof factor));
    DRIVER(LaunchRamp(ramp, values, 4, 0));
    MUST(IntAt(values, 3) == 3 * factor);
  }
  cuMemcpyHtoD(scale, factors, sizeof(int) * (1 + kExtra));  // expect: out-of-bounds
  DRIVER(cuMemFree(values));
  DRIVER(cuModuleUnload(module));
  puts("ok");
}
