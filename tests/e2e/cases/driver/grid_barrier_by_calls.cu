// Numba's grid barrier is two functions of the device runtime. Here one block leaves it out.
// Its twin is built with FIXED.
// nvcc: -rdc=true
// devices: cpu
// not on the fake GPU: it links no device runtime
#include <cstdio>

constexpr int kBlocks = 6, kThreads = 64, kCount = kBlocks * kThreads, kRows = 6;
#ifdef FIXED
constexpr int kWaitingBlocks = kBlocks;
#else
constexpr int kWaitingBlocks = kBlocks - 1;
#endif

// Each row is the one before it, reversed, plus one.
__global__ void mirror_rows(int (*rows)[kCount]) {
  const unsigned long long grid = cudaCGGetIntrinsicHandle(cudaCGScopeGrid);
  const int block = blockIdx.y * gridDim.x + blockIdx.x;
  const int i = block * kThreads + threadIdx.y * blockDim.x + threadIdx.x;
  rows[0][i] = i;
  for (int row = 1; row < kRows && block < kWaitingBlocks; ++row) {
    cudaCGSynchronize(grid, 0);  // expect: deadlock
    rows[row][i] = rows[row - 1][kCount - 1 - i] + 1;
  }
}

int main() {
  int(*rows)[kCount], last[kCount];
  cudaMalloc(&rows, kRows * sizeof last);
  void* arguments[] = {&rows};
  cudaLaunchCooperativeKernel((void*)mirror_rows, dim3(3, 2), dim3(16, 4), arguments);
  const bool has_run =
      cudaMemcpy(last, rows + kRows - 1, sizeof last, cudaMemcpyDeviceToHost) == cudaSuccess;
  cudaFree(rows);
  int right = 0;
  for (int i = 0; has_run && i < kCount; ++i) right += last[i] == kCount - 1 - i + kRows - 1;
  puts(right == kCount ? "ok" : "wrong");
}
