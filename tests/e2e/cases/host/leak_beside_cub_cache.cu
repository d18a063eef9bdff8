// CUB's allocator is told to keep its cache until the end, which is no leak. The plain buffer is one.
#include <cub/util_allocator.cuh>

#include "../gpu/parts/must.h"

cub::CachingDeviceAllocator allocator(/*skip_cleanup=*/true);

int main() {
  void *cached, *plain;
  CUDA(allocator.DeviceAllocate(&cached, 1000));
  CUDA(cudaMalloc(&plain, 1000));  // expect: leak
  CUDA(allocator.DeviceFree(cached));
#ifdef FIXED
  CUDA(cudaFree(plain));
#endif
  puts("ok");
}
