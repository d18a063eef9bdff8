// Correct: ways in which threads pass data to each other without a race.
#include <cooperative_groups.h>

#include <cstdio>

namespace cg = cooperative_groups;
constexpr int kBlocks = 8, kThreads = 64, kAll = kBlocks * kThreads;

__device__ int lock, locked_count, partial[kBlocks], ring[kAll];
__device__ unsigned finished;
__device__ unsigned long long emulated;
struct Flags {
  unsigned low : 3, high : 9;
};

__global__ void Locked() {
  while (atomicCAS(&lock, 0, 1)) {
  }
  __threadfence();
  ++*static_cast<volatile int*>(&locked_count);
  __threadfence();
  atomicExch(&lock, 0);
  unsigned long long seen = emulated, assumed;
  do {
    assumed = seen;
    seen = atomicCAS(&emulated, assumed, assumed + 2);
  } while (seen != assumed);
}

__global__ void LastBlockSums(int* out, Flags* flags) {
  __shared__ int sum, same;
  __shared__ bool is_last;
  same = blockIdx.x;
  if (threadIdx.x == 0) sum = 0;
  flags[blockIdx.x * kThreads + threadIdx.x].low = same;
  __syncthreads();
  const auto tile = cg::tiled_partition<8>(cg::this_thread_block());
  int value = flags[blockIdx.x * kThreads + (threadIdx.x ^ 1)].low == blockIdx.x ? 1 : -1;
  for (int distance = 4; distance; distance /= 2) value += tile.shfl_down(value, distance);
  if (tile.thread_rank() == 0) atomicAdd(&sum, value);
  if (__syncthreads_count(threadIdx.x < 40) == 40 && threadIdx.x == 0) {
    partial[blockIdx.x] = sum;
    __threadfence();
    is_last = atomicInc(&finished, kBlocks) == kBlocks - 1;
  }
  __syncthreads();
  if (is_last && threadIdx.x < kBlocks) atomicAdd(&out[0], partial[threadIdx.x]);
}

__global__ void Rotate(int* out) {
  const cg::grid_group grid = cg::this_grid();
  const int i = grid.thread_rank();
  int value = i;
  for (int round = 0; round < 3; round++) {
    ring[i] = value;
    grid.sync();
    value = ring[(i + kThreads) % kAll];
    grid.sync();
  }
  if (i == 0) out[1] = value, out[2] = locked_count, out[3] = emulated;
}

int main() {
  int *d_out, out[4];
  Flags* flags;
  cudaMalloc(&d_out, sizeof out);
  cudaMalloc(&flags, kAll * sizeof *flags);
  cudaMemset(d_out, 0, sizeof out);
  Locked<<<kBlocks, kThreads>>>();
  LastBlockSums<<<kBlocks, kThreads>>>(d_out, flags);
  void* arguments[] = {&d_out};
  cudaLaunchCooperativeKernel(reinterpret_cast<void*>(Rotate), kBlocks, kThreads, arguments);
  cudaMemcpy(out, d_out, sizeof out, cudaMemcpyDeviceToHost);
  cudaFree(d_out);
  cudaFree(flags);
  const bool good = out[0] == kAll && out[1] == 3 * kThreads && out[2] == kAll && out[3] == 2 * kAll;
  puts(good ? "ok" : "wrong");
}
