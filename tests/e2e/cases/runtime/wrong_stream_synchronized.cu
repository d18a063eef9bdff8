// Two streams fill the halves of one page; the host waits for one of them and reads both halves.
// devices: cpu
#include <cstdio>

__global__ void fill(char* bytes) { bytes[threadIdx.x] = 1; }

int main() {
  char* bytes;
  cudaStream_t streams[2];
  cudaMallocManaged(&bytes, 202);
  for (int i = 0; i < 2; i++) {
    cudaStreamCreate(&streams[i]);
    fill<<<1, 101, 0, streams[i]>>>(bytes + 101 * i);
  }
  cudaStreamSynchronize(streams[0]);
  int sum = 0;
  for (int i = 0; i < 101; i++) sum += bytes[i];
#ifdef FIXED
  cudaStreamSynchronize(streams[1]);
#endif
  sum += bytes[101];  // expect: missing-sync
  cudaFree(bytes);
  if (sum == 102) puts("ok");
}
