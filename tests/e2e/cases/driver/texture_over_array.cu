// The driver API makes an array and a texture, and a kernel of the runtime API reads it.
// libraries: cuda
#include "parts/driver.h"

__global__ void sample(cudaTextureObject_t texture, float* result) { *result = tex2D<float>(texture, 2.5f, 1.5f); }

int main() {
  UsePrimaryContext();
  const unsigned char pixels[2][4] = {{0, 0, 0, 0}, {0, 0, 255, 0}};
  const CUDA_ARRAY_DESCRIPTOR shape = {4, 2, CU_AD_FORMAT_UNSIGNED_INT8, 1};
  CUarray array = nullptr;
  DRIVER(cuArrayCreate(&array, &shape));
  CUDA_MEMCPY2D copy = {};
  copy.srcMemoryType = CU_MEMORYTYPE_HOST;
  copy.srcHost = pixels;
  copy.dstMemoryType = CU_MEMORYTYPE_ARRAY;
  copy.dstArray = array;
  copy.WidthInBytes = copy.srcPitch = 4;
  copy.Height = 2;
  DRIVER(cuMemcpy2D(&copy));
  CUDA_RESOURCE_DESC resource = {CU_RESOURCE_TYPE_ARRAY};
  resource.res.array.hArray = array;
  const CUDA_TEXTURE_DESC sampler = {};
  CUtexObject texture = 0;
  DRIVER(cuTexObjectCreate(&texture, &resource, &sampler, nullptr));
  CUdeviceptr result = 0;
  DRIVER(cuMemAllocManaged(&result, sizeof(float), CU_MEM_ATTACH_GLOBAL));
  sample<<<1, 1>>>(texture, (float*)result);
  DRIVER(cuCtxSynchronize());
  MUST(*(float*)result == 1);
  DRIVER(cuTexObjectDestroy(texture));
  DRIVER(cuArrayDestroy(array));
  DRIVER(cuMemFree(result));
  puts("ok");
}
