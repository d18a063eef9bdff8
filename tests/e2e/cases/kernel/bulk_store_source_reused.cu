// A block fills its tile again while a bulk copy may still be sending the last one out.
// nvcc: -arch=sm_90
// says: a thread writes shared memory before an asynchronous copy from it has finished
// says: cp.async.bulk.wait_group.read 0
#include <cstdio>
#include <cuda/ptx>

namespace ptx = cuda::ptx;
constexpr int kThreads = 64, kTiles = 3;

__global__ void Double(const int* in, int* out) {
  __shared__ alignas(16) int tile[kThreads];
  for (int start = 0; start < kTiles * kThreads; start += kThreads) {
    tile[threadIdx.x] = 2 * in[start + threadIdx.x];  // expect: data-race
    ptx::fence_proxy_async(ptx::space_shared);
    __syncthreads();
    if (threadIdx.x == 0) {
      ptx::cp_async_bulk(ptx::space_global, ptx::space_shared, out + start, tile, sizeof tile);
      ptx::cp_async_bulk_commit_group();
#ifdef FIXED
      ptx::cp_async_bulk_wait_group_read(ptx::n32_t<0>());
#endif
    }
    __syncthreads();
  }
}

int main() {
  int *in, *out;
  cudaMallocManaged(&in, kTiles * kThreads * sizeof(int));
  cudaMallocManaged(&out, kTiles * kThreads * sizeof(int));
  for (int i = 0; i < kTiles * kThreads; i++) in[i] = i;
  Double<<<1, kThreads>>>(in, out);
  bool good = cudaDeviceSynchronize() == cudaSuccess;
  for (int t = 0; t < kTiles * kThreads; t++) good &= out[t] == 2 * t;
  cudaFree(in);
  cudaFree(out);
  puts(good ? "ok" : "wrong");
}
