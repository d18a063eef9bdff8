// One stream uploads into two buffers by turns, and another computes. The third upload does not wait
// for the kernel that still reads the first buffer.
// says: cudaMemcpyAsync writes memory that the kernel add may still be reading
// says: call cudaStreamWaitEvent(stream 1, event) before this
#include <cstdio>
__global__ void add(const int *part, int *sums) { sums[threadIdx.x] += part[threadIdx.x]; }
int main() {
  const int n = 256, rounds = 6;
  int *input, *d_parts[2], *d_sums, sums[n];
  cudaStream_t upload, compute;
  cudaEvent_t filled[2], used[2];
  cudaStreamCreate(&upload);
  cudaStreamCreate(&compute);
  for (int b = 0; b < 2; b++) {
    cudaMalloc(&d_parts[b], sizeof sums);
    cudaEventCreate(&filled[b]);
    cudaEventCreate(&used[b]);
  }
  cudaMallocHost(&input, rounds * sizeof sums);
  for (int i = 0; i < rounds * n; i++) input[i] = i / n;
  cudaMalloc(&d_sums, sizeof sums);
  cudaMemset(d_sums, 0, sizeof sums);
  for (int round = 0; round < rounds; round++) {
    const int b = round % 2, *from = input + round * n;
#ifdef FIXED
    cudaStreamWaitEvent(upload, used[b]);
#endif
    const cudaMemcpyKind kind = cudaMemcpyHostToDevice;
    cudaMemcpyAsync(d_parts[b], from, sizeof sums, kind, upload);  // expect: stream-race
    cudaEventRecord(filled[b], upload);
    cudaStreamWaitEvent(compute, filled[b]);
    add<<<1, n, 0, compute>>>(d_parts[b], d_sums);
    cudaEventRecord(used[b], compute);
  }
  cudaMemcpy(sums, d_sums, sizeof sums, cudaMemcpyDeviceToHost);
  for (int b = 0; b < 2; b++) cudaFree(d_parts[b]);
  cudaFree(d_sums);
  cudaFreeHost(input);
  puts(sums[n - 1] == 15 ? "ok" : "wrong");
}
