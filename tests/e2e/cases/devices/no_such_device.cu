// A program that asks for a GPU too many is told how to get it.
// cards: 2
// says: The program sees 2 GPUs.
// says: devices=N
#include <cstdio>

int main() {
#ifdef FIXED
  const int device = 1;
#else
  const int device = 2;
#endif
  if (cudaSetDevice(device) == cudaSuccess) puts("ok");  // expect: api-error
}
