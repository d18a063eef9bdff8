// Two kernels in two streams pass a token back and forth, while the host allocates beside them.
// not on the fake GPU: it runs one kernel at a time
#include "../gpu/parts/must.h"

__global__ void play(volatile int* token, int side, int rounds) {
  for (int turn = side; turn < 2 * rounds; turn += 2) {
    while (*token != turn) continue;
    *token = turn + 1;
  }
}

int main() {
  int *d_token, *d_other, token = 0;
  cudaStream_t streams[2];
  CUDA(cudaMalloc(&d_token, sizeof token));
  CUDA(cudaMemset(d_token, 0, sizeof token));
  for (cudaStream_t& stream : streams) CUDA(cudaStreamCreate(&stream));
  play<<<1, 1, 0, streams[0]>>>(d_token, 0, 50);
  CUDA(cudaMallocAsync(&d_other, 100, streams[1]));
  play<<<1, 1, 0, streams[1]>>>(d_token, 1, 50);
  CUDA(cudaFreeAsync(d_other, streams[1]));
  CUDA(cudaMemcpy(&token, d_token, sizeof token, cudaMemcpyDeviceToHost));
  for (cudaStream_t stream : streams) CUDA(cudaStreamDestroy(stream));
  CUDA(cudaFree(d_token));
  if (token == 100) puts("ok");
}
