// An int is passed as eight bytes, as a numpy.int64 is by PyCUDA.
// libraries: cuda
// says: pass no more or wider arguments
#include "parts/driver.h"

int main() {
  UsePrimaryContext();
  CUfunction ramp = LoadKernel(kRampPtx, "ramp");
  CUdeviceptr packed[2] = {};
  DRIVER(cuMemAlloc(&packed[0], sizeof(int)));
#ifdef FIXED
  size_t size = sizeof(CUdeviceptr) + sizeof(int);
#else
  size_t size = sizeof packed;
#endif
  void* extra[] = {CU_LAUNCH_PARAM_BUFFER_POINTER, packed, CU_LAUNCH_PARAM_BUFFER_SIZE, &size, CU_LAUNCH_PARAM_END};
  cuLaunchKernel(ramp, 1, 1, 1, 1, 1, 1, 0, 0, 0, extra);  // expect: api-error
  DRIVER(cuMemFree(packed[0]));
  puts("ok");
}
