// A 2D copy of the driver API is given one row too many, which the padding would hide.
// devices: gpu
// nvcc: -lcuda
#include <cuda.h>

#include "../gpu/parts/must.h"

int main() {
  static char rows[9][16];
  char* d_rows;
  CUDA(cudaMalloc(&d_rows, 8 * sizeof rows[0]));
  CUDA_MEMCPY2D copy{};
  copy.srcMemoryType = CU_MEMORYTYPE_HOST;
  copy.srcHost = rows;
  copy.dstMemoryType = CU_MEMORYTYPE_DEVICE;
  copy.dstDevice = reinterpret_cast<CUdeviceptr>(d_rows);
  copy.srcPitch = copy.dstPitch = copy.WidthInBytes = sizeof rows[0];
#ifdef FIXED
  copy.Height = 8;
#else
  copy.Height = 9;
#endif
  const CUresult result = cuMemcpy2DUnaligned(&copy);  // expect: out-of-bounds
  CUDA(cudaFree(d_rows));
  if (result == CUDA_SUCCESS) puts("ok");
}
