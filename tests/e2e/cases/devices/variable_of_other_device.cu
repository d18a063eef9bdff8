// Each GPU has its own copy of a variable, so an address that was taken once fits only one.
// cards: 2
// says: a kernel on GPU 1 reads memory of GPU 0
// says: call cudaSetDevice(1) before cudaGetSymbolAddress
#include <cstdio>

__device__ int factor = 3;
__device__ int product;

__global__ void scale(const int* by) { product = 2 * *by; }

int main() {
  int *address, result = 0;
  cudaGetSymbolAddress((void**)&address, factor);
  cudaSetDevice(1);
#ifdef FIXED
  cudaGetSymbolAddress((void**)&address, factor);
#endif
  scale<<<1, 1>>>(address);  // expect: wrong-device
  cudaMemcpyFromSymbol(&result, product, sizeof result);
  if (result == 6) puts("ok");
}
