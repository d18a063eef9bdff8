// The checker has no decoder for mipmapped arrays, and says so.
// devices: gpu
// says: 2 CUDA calls ran without checks
#include "../gpu/parts/must.h"

int main() {
  const cudaChannelFormatDesc format = cudaCreateChannelDesc<float>();
  cudaMipmappedArray_t levels;
  CUDA(cudaMallocMipmappedArray(&levels, &format, {64, 64, 0}, 3));
  CUDA(cudaFreeMipmappedArray(levels));
  puts("ok");
}
