// A kernel is checked when its arguments come in one buffer.
// Its twin is built with FIXED.
// libraries: cuda
#include "parts/driver.h"

int main() {
  UsePrimaryContext();
  CUfunction ramp = LoadKernel(kRampPtx, "ramp");
  struct {
    CUdeviceptr values;
    int first;
  } packed = {0, 3};
  DRIVER(cuMemAlloc(&packed.values, 8 * sizeof(int)));
  size_t size = sizeof packed.values + sizeof packed.first;
  void* extra[] = {CU_LAUNCH_PARAM_BUFFER_POINTER, &packed, CU_LAUNCH_PARAM_BUFFER_SIZE, &size, CU_LAUNCH_PARAM_END};
  cuLaunchKernel(ramp, 1, 1, 1, 8 + kExtra, 1, 1, 0, 0, 0, extra);  // expect: out-of-bounds
  MUST(IntAt(packed.values, 7) == 10);
  DRIVER(cuMemFree(packed.values));
  puts("ok");
}
