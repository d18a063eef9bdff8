// Like course libraries, calls cuInit and queries of the driver API; with an argument, more.
#include <cuda.h>
#include <cuda_runtime_api.h>

#include <cstdio>

int main(int argc, char** /*argv*/) {
  CUdevice device = 0;
  int warp = 0;
  if (cuInit(0) != CUDA_SUCCESS || cuDeviceGet(&device, 0) != CUDA_SUCCESS) return 2;
  cuDeviceGetAttribute(&warp, CU_DEVICE_ATTRIBUTE_WARP_SIZE, device);
  std::printf("warp of %d\n", warp);
  cudaFree(nullptr);
  CUtexref reference = nullptr;
  if (argc > 1) cuTexRefCreate(&reference);
}
