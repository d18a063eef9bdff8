// Two streams fill the halves of a buffer; the host waits for one of them and reads both halves.
#include <cstdio>

__global__ void fill(char* bytes) { bytes[blockIdx.x * blockDim.x + threadIdx.x] = 1; }

int main() {
  char* bytes;
  cudaStream_t streams[2];
  cudaMallocManaged(&bytes, 2 * 10100);
  for (int i = 0; i < 2; i++) {
    cudaStreamCreate(&streams[i]);
    fill<<<100, 101, 0, streams[i]>>>(bytes + 10100 * i);
  }
  cudaStreamSynchronize(streams[0]);
  int sum = 0;
  for (int i = 0; i < 10100; i++) sum += bytes[i];
#ifdef FIXED
  cudaStreamSynchronize(streams[1]);
#endif
  for (int i = 10100; i < 2 * 10100; i++) sum += bytes[i];  // expect: missing-sync
  cudaFree(bytes);
  if (sum == 2 * 10100) puts("ok");
}
