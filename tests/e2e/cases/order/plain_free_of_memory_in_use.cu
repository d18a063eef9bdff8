// cudaFree does not wait if the memory is stream-ordered.
// says: cudaFree frees memory that cudaMemsetAsync may still be using
#include <cstdio>
int main() {
  char *scratch;
  cudaStream_t stream;
  cudaStreamCreate(&stream);
  cudaMallocAsync(&scratch, 4096, stream);
  cudaMemsetAsync(scratch, 1, 4096, stream);
#ifdef FIXED
  cudaStreamSynchronize(stream);
#endif
  cudaFree(scratch);  // expect: stream-race
  puts(cudaDeviceSynchronize() == cudaSuccess ? "ok" : "wrong");
}
