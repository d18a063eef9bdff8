// The checker has no decoder for the driver's 3D copies between contexts, and says so.
// devices: gpu
// nvcc: -lcuda
// says: 2 CUDA calls ran without checks
#include <cuda.h>

#include "../gpu/parts/must.h"

int main() {
  char* rows;
  CUDA(cudaMalloc(&rows, 2 * 64));
  CUDA(cudaMemset(rows, 0, 2 * 64));
  CUDA_MEMCPY3D_PEER copy{};
  cuCtxGetCurrent(&copy.srcContext);
  copy.dstContext = copy.srcContext;
  copy.srcMemoryType = copy.dstMemoryType = CU_MEMORYTYPE_DEVICE;
  copy.srcDevice = reinterpret_cast<CUdeviceptr>(rows);
  copy.dstDevice = copy.srcDevice + 64;
  copy.srcPitch = copy.dstPitch = copy.WidthInBytes = 64;
  copy.srcHeight = copy.dstHeight = copy.Height = copy.Depth = 1;
  for (int round = 0; round < 2; ++round) {
    if (cuMemcpy3DPeer(&copy) != CUDA_SUCCESS) return 1;
  }
  CUDA(cudaFree(rows));
  puts("ok");
}
