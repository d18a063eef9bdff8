// Correct: cooperative groups reduce, scan, vote and elect over tiles of more than one warp.
// nvcc: -arch=sm_90
// toolkit: 12
#include <cooperative_groups.h>
#include <cooperative_groups/reduce.h>
#include <cooperative_groups/scan.h>

#include <cstdio>

namespace cg = cooperative_groups;

constexpr int kThreads = 256, kTile = 128, kRounds = 3;

__global__ void Collect(int* mistakes, int* leaders) {
  __shared__ int passed[kThreads];
  const auto block = cg::this_thread_block();
  const auto tile = cg::tiled_partition<kTile>(block);
  const auto half = cg::tiled_partition<kTile / 2>(tile);
  const int rank = tile.thread_rank();
  for (int round = 1; round <= kRounds; round++) {
    bool good = cg::reduce(tile, rank * round, cg::greater<int>()) == (kTile - 1) * round;
    good &= cg::inclusive_scan(half, round) == int(half.thread_rank() + 1) * round;
    good &= tile.shfl(rank + round, 70) == 70 + round;
    good &= tile.any(rank == 100) && !tile.all(rank != 100);
    passed[threadIdx.x] = rank + round;
    tile.sync();
    good &= passed[threadIdx.x ^ (kTile - 1)] == kTile - 1 - rank + round;
    tile.sync();
    if (!good) atomicAdd(mistakes, 1);
  }
  cg::invoke_one(tile, [&] { atomicAdd(leaders, 1); });
  if (rank % 3 == 1) cg::invoke_one(cg::coalesced_threads(), [&] { atomicAdd(leaders, 100); });
}

int main() {
  int* counts;
  cudaMallocManaged(&counts, 2 * sizeof(int));
  counts[0] = counts[1] = 0;
  Collect<<<2, kThreads>>>(&counts[0], &counts[1]);
  cudaDeviceSynchronize();
  puts(counts[0] == 0 && counts[1] % 100 == 4 && counts[1] >= 1600 ? "ok" : "wrong");
  cudaFree(counts);
}
