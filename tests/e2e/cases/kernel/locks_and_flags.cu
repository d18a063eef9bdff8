// Correct: locks, flags and barriers that programs build of atomics and fences.
// nvcc: -arch=compute_75
#include <cooperative_groups.h>

#include <cstdio>
#include <cuda/atomic>
#include <cuda/barrier>
#include <cuda/semaphore>

namespace cg = cooperative_groups;
constexpr int kBlocks = 12, kThreads = 96, kAll = kBlocks * kThreads;

// Each kernel gets this cleared, and leaves kAll in `result`.
struct State {
  int result;
  unsigned next, serving;
  int flags[kBlocks], answers[kBlocks], partial[kBlocks], inclusive[kBlocks];
  int data[kAll];
  double sum;
};

__device__ int Rank() { return blockIdx.x * blockDim.x + threadIdx.x; }
__device__ int Poll(const int& flag) { return *static_cast<const volatile int*>(&flag); }
__device__ void Set(int& flag, int value) { *static_cast<volatile int*>(&flag) = value; }

__global__ void TicketLock(State* s) {
  if (threadIdx.x % 32 != 0) return;
  const unsigned ticket = atomicAdd(&s->next, 1);
  volatile unsigned* serving = &s->serving;
  while (*serving != ticket) continue;
  __threadfence();
  s->result += 32;
  __threadfence();
  *serving = *serving + 1;
}

// The last block to finish reads the buckets. It has no fence, as in NVIDIA's reduction sample.
__global__ void BucketLocks(State* s) {
  const int bucket = Rank() * 7 % kBlocks;
  for (bool done = false; !done;) {
    if (atomicCAS(&s->flags[bucket], 0, 1) != 0) continue;
    __threadfence();
    ++s->partial[bucket];
    __threadfence();
    atomicExch(&s->flags[bucket], 0);
    done = true;
  }
  __shared__ bool is_last;
  __syncthreads();
  if (threadIdx.x == 0) is_last = atomicInc(&s->next, kBlocks) == kBlocks - 1;
  __syncthreads();
  if (!is_last) return;
  if (threadIdx.x < kBlocks) atomicAdd(&s->result, s->partial[threadIdx.x]);
  if (threadIdx.x == 0) s->next = 0;
}

__global__ void SharedLock(State* s) {
  __shared__ int lock, count;
  if (threadIdx.x == 0) lock = count = 0;
  __syncthreads();
  while (atomicExch_block(&lock, 1) != 0) continue;
  __threadfence_block();
  ++count;
  __threadfence_block();
  atomicExch_block(&lock, 0);
  atomicAdd_block(&s->partial[blockIdx.x], 1);
  __syncthreads();
  if (threadIdx.x == 0 && s->partial[blockIdx.x] == count) atomicAdd(&s->result, count);
}

// Each block hands a tile to the next.
__global__ void Chain(State* s) {
  using Flag = cuda::atomic_ref<int, cuda::thread_scope_device>;
  if (blockIdx.x != 0 && threadIdx.x == 0) {
    while (Flag(s->flags[blockIdx.x - 1]).load(cuda::memory_order_acquire) == 0) continue;
  }
  __syncthreads();
  const int before = blockIdx.x != 0 ? s->data[blockIdx.x * kThreads - 1 - threadIdx.x] : 0;
  s->data[Rank()] = before + kThreads;
  __syncthreads();
  if (threadIdx.x == 0) Flag(s->flags[blockIdx.x]).store(1, cuda::memory_order_release);
  if (Rank() == kAll - 1) s->result = s->data[Rank() - 40];
}

__global__ void DecoupledLookBack(State* s) {
  enum { kPartial = 1, kInclusive };
  const int own = __syncthreads_count(1);
  if (threadIdx.x != 0) return;
  const int tile = atomicAdd(&s->next, 1);
  s->partial[tile] = own;
  __threadfence();
  Set(s->flags[tile], kPartial);
  int sum = own;
  for (int earlier = tile - 1; earlier >= 0; --earlier) {
    int status;
    while ((status = Poll(s->flags[earlier])) == 0) continue;
    __threadfence();
    sum += status == kInclusive ? s->inclusive[earlier] : s->partial[earlier];
    if (status == kInclusive) break;
  }
  s->inclusive[tile] = sum;
  __threadfence();
  Set(s->flags[tile], kInclusive);
  if (tile == kBlocks - 1) s->result = sum;
}

// Every thread fences its own stores, and the first block collects and answers the arrivals.
__global__ void BarrierOfFlags(State* s) {
  s->data[Rank()] = 1;
  __threadfence();
  __syncthreads();
  if (threadIdx.x == 0) Set(s->flags[blockIdx.x], 1);
  if (blockIdx.x == 0) {
    while (threadIdx.x < kBlocks && Poll(s->flags[threadIdx.x]) == 0) continue;
    __syncthreads();
    if (threadIdx.x < kBlocks) Set(s->answers[threadIdx.x], 1);
  }
  while (threadIdx.x == 0 && Poll(s->answers[blockIdx.x]) == 0) continue;
  __syncthreads();
  atomicAdd(&s->result, s->data[kAll - 1 - Rank()]);
}

__device__ cuda::binary_semaphore<cuda::thread_scope_device> semaphore(1);

__global__ void Semaphore(State* s) {
  if (threadIdx.x != 0) return;
  semaphore.acquire();
  s->result += kThreads;
  semaphore.release();
}

__global__ void SplitBarrier(State* s) {
  using Barrier = cuda::barrier<cuda::thread_scope_block>;
  __shared__ alignas(Barrier) char storage[sizeof(Barrier)];
  __shared__ int tile[kThreads];
  Barrier& barrier = *reinterpret_cast<Barrier*>(storage);
  if (threadIdx.x == 0) init(&barrier, kThreads);
  __syncthreads();
  int value = threadIdx.x == 0 ? kThreads : 0;
  for (int round = 0; round < 3; ++round) {
    tile[threadIdx.x] = value;
    barrier.wait(barrier.arrive());
    value = tile[(threadIdx.x + 37) % kThreads];
    barrier.arrive_and_wait();
  }
  atomicAdd(&s->result, value);
}

__global__ void TilesOfAWarp(State* s) {
  __shared__ int sums[kThreads];
  const auto tile = cg::tiled_partition<8>(cg::this_thread_block());
  sums[threadIdx.x] = 1;
  for (int distance = 4; distance != 0; distance /= 2) {
    tile.sync();
    if (tile.thread_rank() < distance) sums[threadIdx.x] += sums[threadIdx.x + distance];
  }
  __syncwarp();
  if (threadIdx.x % 32 < 4) atomicAdd(&s->result, sums[threadIdx.x / 32 * 32 + threadIdx.x % 4 * 8]);
}

// Each block stores the factor for itself. A first guess for atomicCAS needs no order.
__global__ void SameValues(State* s) {
  if (threadIdx.x == 0) s->flags[0] = 1;
  __syncthreads();
  auto* sum = reinterpret_cast<unsigned long long*>(&s->sum);
  unsigned long long seen = *sum, assumed;
  do {
    assumed = seen;
    seen = atomicCAS(sum, assumed, __double_as_longlong(__longlong_as_double(seen) + s->flags[0]));
  } while (seen != assumed);
  if (__longlong_as_double(seen) >= kAll - 50) s->result = kAll;
}

int main() {
  State* state;
  cudaMalloc(&state, sizeof *state);
  bool good = true;
  for (auto* kernel : {TicketLock, BucketLocks, SharedLock, Chain, DecoupledLookBack,
                       BarrierOfFlags, Semaphore, SplitBarrier, TilesOfAWarp, SameValues}) {
    cudaMemset(state, 0, sizeof *state);
    kernel<<<kBlocks, kThreads>>>(state);
    int result = 0;
    cudaMemcpy(&result, state, sizeof result, cudaMemcpyDeviceToHost);
    good &= result == kAll;
  }
  cudaFree(state);
  puts(good ? "ok" : "wrong");
}
