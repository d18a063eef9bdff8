// The staff's solution: an up-sweep and a down-sweep over an array padded to a power of two.
#include "scan.h"

constexpr int kThreads = 256;

__global__ void sweep_up(int* sums, int stride, int pairs) {
  int pair = blockIdx.x * blockDim.x + threadIdx.x;
  if (pair >= pairs) return;
  int right = (2 * pair + 2) * stride - 1;
  sums[right] += sums[right - stride];
}

__global__ void sweep_down(int* sums, int stride, int pairs) {
  int pair = blockIdx.x * blockDim.x + threadIdx.x;
  if (pair >= pairs) return;
  int right = (2 * pair + 2) * stride - 1;
  int left_sum = sums[right - stride];
  sums[right - stride] = sums[right];
  sums[right] += left_sum;
}

void exclusive_scan(const int* input, int* output, int n) {
  int padded = 1;
  while (padded < n) padded *= 2;

  int* sums;
  cudaMalloc(&sums, padded * sizeof(int));
  cudaMemset(sums, 0, padded * sizeof(int));
  cudaMemcpy(sums, input, n * sizeof(int), cudaMemcpyHostToDevice);
  for (int stride = 1; stride < padded; stride *= 2) {
    int pairs = padded / (2 * stride);
    sweep_up<<<(pairs + kThreads - 1) / kThreads, kThreads>>>(sums, stride, pairs);
  }
  cudaMemset(sums + padded - 1, 0, sizeof(int));
  for (int stride = padded / 2; stride >= 1; stride /= 2) {
    int pairs = padded / (2 * stride);
    sweep_down<<<(pairs + kThreads - 1) / kThreads, kThreads>>>(sums, stride, pairs);
  }
  cudaMemcpy(output, sums, n * sizeof(int), cudaMemcpyDeviceToHost);
  cudaFree(sums);
}
