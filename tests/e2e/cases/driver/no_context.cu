// Memory is asked for before the thread has a context.
// says: cuMemAlloc fails with CUDA_ERROR_INVALID_CONTEXT
// says: give this thread a context first
// libraries: cuda
#include "parts/driver.h"

int main() {
  cuInit(0);
#ifdef FIXED
  UsePrimaryContext();
#endif
  CUdeviceptr values = 0;
  if (cuMemAlloc(&values, 16) != CUDA_SUCCESS) return 0;  // expect: api-error
  cuMemFree(values);
  puts("ok");
}
