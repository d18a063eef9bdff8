// Correct: the ways in which libcu++ and cooperative groups wait for asynchronous copies.
// nvcc: -arch=sm_90
#include <cooperative_groups.h>
#include <cooperative_groups/memcpy_async.h>

#include <cstdio>
#include <cuda/barrier>
#include <cuda/pipeline>

#pragma nv_diag_suppress static_var_with_dynamic_init

namespace cg = cooperative_groups;
using Barrier = cuda::barrier<cuda::thread_scope_block>;

// More tiles than the checker keeps waits for.
constexpr int kThreads = 64, kTiles = 150;
constexpr size_t kBytes = kThreads * sizeof(int);

__device__ int Mirrored(const int* tile) { return tile[kThreads - 1 - threadIdx.x % kThreads]; }

__global__ void ThreadPipeline(const int* in, int* out) {
  __shared__ int stages[3][kThreads];
  const int t = threadIdx.x;
  auto pipeline = cuda::make_pipeline();
  int sum = 0;
  for (int tile = 0, next = 0; tile < kTiles; tile++) {
    for (; next < min(tile + 3, kTiles); next++) {
      pipeline.producer_acquire();
      cuda::memcpy_async(&stages[next % 3][t], in + next * kThreads + t, sizeof(int), pipeline);
      pipeline.producer_commit();
    }
    pipeline.consumer_wait();
    sum += stages[tile % 3][t];
    pipeline.consumer_release();
  }
  out[kThreads - 1 - t] = sum;
}

// The last warp only copies, and the block never meets at __syncthreads().
__global__ void ProducerWarp(const int* in, int* out) {
  __shared__ alignas(16) int stages[2][kThreads];
  __shared__ cuda::pipeline_shared_state<cuda::thread_scope_block, 2> state;
  const bool produces = threadIdx.x >= kThreads;
  auto pipeline =
      cuda::make_pipeline(cg::this_thread_block(), &state,
                          produces ? cuda::pipeline_role::producer : cuda::pipeline_role::consumer);
  const auto warp = cg::tiled_partition<32>(cg::this_thread_block());
  int sum = 0;
  for (int tile = 0; tile < kTiles; tile++) {
    if (produces) {
      pipeline.producer_acquire();
      cuda::memcpy_async(warp, stages[tile % 2], in + tile * kThreads, kBytes, pipeline);
      pipeline.producer_commit();
    } else {
      pipeline.consumer_wait();
      sum += Mirrored(stages[tile % 2]);
      pipeline.consumer_release();
    }
  }
  if (!produces) out[threadIdx.x] = sum;
}

// An alignment of 16 makes it a bulk copy.
template <size_t kAlignment>
__global__ void WithBarrier(const int* in, int* out) {
  __shared__ alignas(16) int tile[kThreads];
  __shared__ Barrier barrier;
  if (threadIdx.x == 0) init(&barrier, kThreads);
  __syncthreads();
  int sum = 0;
  for (int i = 0; i < kTiles; i++) {
    cuda::memcpy_async(cg::this_thread_block(), tile, in + i * kThreads,
                       cuda::aligned_size_t<kAlignment>(kBytes), barrier);
    barrier.arrive_and_wait();
    sum += Mirrored(tile);
    barrier.arrive_and_wait();
  }
  out[threadIdx.x] = sum;
}

// One thread waits, and the others learn of it at __syncthreads(). Each round has a new barrier.
__global__ void OneWaits(const int* in, int* out) {
  __shared__ alignas(16) int tile[kThreads];
  __shared__ Barrier barrier;
  int sum = 0;
  for (int i = 0; i < kTiles; i++) {
    if (threadIdx.x == 40) {
      init(&barrier, 1);
      cuda::memcpy_async(tile, in + i * kThreads, cuda::aligned_size_t<16>(kBytes), barrier);
      barrier.arrive_and_wait();
      barrier.~Barrier();
    }
    __syncthreads();
    sum += Mirrored(tile);
    __syncthreads();
  }
  out[threadIdx.x] = sum;
}

__global__ void GroupsWaitPrior(const int* in, int* out) {
  __shared__ int stages[2][kThreads];
  const cg::thread_block block = cg::this_thread_block();
  cg::memcpy_async(block, stages[0], in, sizeof stages[0]);
  int sum = 0;
  for (int i = 0; i < kTiles; i++) {
    if (i + 1 < kTiles) {
      cg::memcpy_async(block, stages[(i + 1) % 2], in + (i + 1) * kThreads, sizeof stages[0]);
      cg::wait_prior<1>(block);
    } else {
      cg::wait(block);
    }
    sum += Mirrored(stages[i % 2]);
    block.sync();
  }
  out[threadIdx.x] = sum;
}

// A tile that copies fewer elements than it has threads lets several of them copy the last one.
__global__ void SmallTiles(const int* in, int* out) {
  __shared__ int tile[kThreads];
  const auto eight = cg::tiled_partition<8>(cg::this_thread_block());
  const int first = kThreads - 8 - 8 * eight.meta_group_rank();
  int sum = 0;
  for (int i = 0; i < kTiles; i++) {
    cg::memcpy_async(eight, tile + first, in + i * kThreads + first, 3 * sizeof(int));
    cg::memcpy_async(eight, tile + first + 3, in + i * kThreads + first + 3, 5 * sizeof(int));
    cg::wait(eight);
    sum += Mirrored(tile);
    eight.sync();
  }
  out[threadIdx.x] = sum;
}

int main() {
  int *in, *out;
  cudaMallocManaged(&in, kTiles * kBytes);
  cudaMallocManaged(&out, kBytes);
  for (int i = 0; i < kTiles * kThreads; i++) in[i] = i;
  bool good = true;
  for (const auto kernel : {ThreadPipeline, ProducerWarp, WithBarrier<4>, WithBarrier<16>, OneWaits,
                            GroupsWaitPrior, SmallTiles}) {
    cudaMemset(out, 0, kBytes);
    kernel<<<1, kernel == ProducerWarp ? kThreads + 32 : kThreads>>>(in, out);
    good &= cudaDeviceSynchronize() == cudaSuccess;
    for (int t = 0; t < kThreads; t++)
      good &= out[t] == kTiles * (kThreads - 1 - t) + kThreads * kTiles * (kTiles - 1) / 2;
  }
  cudaFree(in);
  cudaFree(out);
  puts(good ? "ok" : "wrong");
}
