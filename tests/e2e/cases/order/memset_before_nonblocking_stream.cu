// cudaMemset on device memory returns at once, and a non-blocking stream does not wait for it.
// says: a non-blocking stream and the default stream do not wait for each other
#include <cstdio>
__global__ void count(int *bins) { atomicAdd(&bins[threadIdx.x % 4], 1); }
int main() {
  int *d_bins, bins[4];
  cudaStream_t stream;
  cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking);
  cudaMalloc(&d_bins, sizeof bins);
#ifdef FIXED
  cudaMemsetAsync(d_bins, 0, sizeof bins, stream);
#else
  cudaMemset(d_bins, 0, sizeof bins);
#endif
  count<<<2, 64, 0, stream>>>(d_bins);  // expect: stream-race
  cudaMemcpyAsync(bins, d_bins, sizeof bins, cudaMemcpyDeviceToHost, stream);
  cudaFree(d_bins);
  cudaStreamDestroy(stream);
  puts(bins[3] == 32 ? "ok" : "wrong");
}
