// Only the last block of a large grid, found through a table in memory, takes the path that lacks a
// barrier.
#include <cstdio>
#include <vector>
__global__ void mirror(const int *is_edge, int *out) {
  __shared__ int tile[64];
  const int block = blockIdx.y * gridDim.x + blockIdx.x;
  tile[threadIdx.x] = block;
  __syncthreads();
  if (is_edge[block]) {
    tile[threadIdx.x] = threadIdx.x;  // expect: data-race
#ifdef FIXED
    __syncthreads();
#endif
  }
  out[block * 64 + threadIdx.x] = tile[63 - threadIdx.x];
}
int main() {
  const int side = 48, blocks = side * side;
  std::vector<int> is_edge(blocks);
  is_edge.back() = 1;
  int *d_is_edge, *d_out, last = -1;
  cudaMalloc(&d_is_edge, blocks * sizeof(int));
  cudaMalloc(&d_out, blocks * 64 * sizeof(int));
  cudaMemcpy(d_is_edge, is_edge.data(), blocks * sizeof(int), cudaMemcpyHostToDevice);
  mirror<<<dim3(side, side), 64>>>(d_is_edge, d_out);
  cudaMemcpy(&last, d_out + blocks * 64 - 1, sizeof last, cudaMemcpyDeviceToHost);
  cudaFree(d_is_edge);
  cudaFree(d_out);
  puts(last == 0 ? "ok" : "wrong");
}
