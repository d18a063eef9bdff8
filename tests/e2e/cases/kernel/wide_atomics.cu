// Correct: atomics on vectors and on 128 bits, and a bulk copy that adds a tile to global memory.
// nvcc: -arch=sm_90
// toolkit: 12
#include <cstdio>

constexpr int kBlocks = 8, kThreads = 64, kAll = kBlocks * kThreads;

struct alignas(16) Pair {
  long long count, sum;
};
struct Totals {
  float4 vector;
  Pair pair, token, collected;
  alignas(16) int bins[kThreads];
  float earlier;
};

__global__ void Gather(Totals* totals) {
  const float4 before = atomicAdd(&totals->vector, make_float4(1, 2, 3, 4));
  atomicAdd(&totals->earlier, before.y);

  Pair seen{}, expected;
  do {
    expected = seen;
    seen = atomicCAS(&totals->pair, expected, Pair{expected.count + 1, expected.sum + threadIdx.x});
  } while (seen.count != expected.count || seen.sum != expected.sum);
  const Pair taken = atomicExch(&totals->token, Pair{1, 2});
  atomicAdd(reinterpret_cast<unsigned long long*>(&totals->collected.sum), taken.count + taken.sum);

  __shared__ alignas(16) int tile[kThreads];
  tile[threadIdx.x] = threadIdx.x;
  asm volatile("fence.proxy.async.shared::cta;" ::: "memory");
  __syncthreads();
  if (threadIdx.x != 0) return;
  const unsigned from = __cvta_generic_to_shared(tile);
  asm volatile(
      "cp.reduce.async.bulk.global.shared::cta.bulk_group.add.s32 [%0], [%1], %2;"
      "cp.async.bulk.commit_group; cp.async.bulk.wait_group 0;" ::"l"(totals->bins),
      "r"(from), "n"(sizeof tile)
      : "memory");
}

int main() {
  Totals got, *totals;
  cudaMalloc(&totals, sizeof got);
  cudaMemset(totals, 0, sizeof got);
  Gather<<<kBlocks, kThreads>>>(totals);
  cudaMemcpy(&got, totals, sizeof got, cudaMemcpyDeviceToHost);
  cudaFree(totals);
  const bool good = got.vector.x == kAll && got.vector.w == 4 * kAll &&
                    got.earlier == kAll * (kAll - 1) && got.pair.count == kAll &&
                    got.pair.sum == kAll * (kThreads - 1) / 2 &&
                    got.collected.sum == 3 * (kAll - 1) && got.bins[kThreads - 1] == kBlocks * 63;
  puts(good ? "ok" : "wrong");
}
