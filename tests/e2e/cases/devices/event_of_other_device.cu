// An event is recorded in a stream of another GPU.
// cards: 2
// says: an event belongs to the GPU that was current when it was created
#include <cstdio>

int main() {
  cudaEvent_t event;
#ifdef FIXED
  cudaSetDevice(1);
#endif
  cudaEventCreate(&event);
  cudaSetDevice(1);
  if (cudaEventRecord(event) == cudaSuccess) puts("ok");  // expect: api-error
  cudaEventDestroy(event);
}
