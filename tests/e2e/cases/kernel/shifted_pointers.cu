// Slices are passed as their address minus their first index, so that kernels can use global indices.
#include "../gpu/parts/must.h"

struct Table {
  int* rows[4];
};

__global__ void fill(int* domain, long first) { domain[first + threadIdx.x] = threadIdx.x; }
__global__ void copy(const int* from, int* to, long first) { to[threadIdx.x] = from[first + threadIdx.x]; }
__global__ void increment(const Table* table, long step) {
  ++table->rows[blockIdx.x][blockIdx.x * step + threadIdx.x];
}

int main() {
  constexpr int n = 256;
  int *slices[4], *d_out, out[n];
  Table table, *d_table;
  for (int*& slice : slices) CUDA(cudaMalloc(&slice, sizeof out));
  CUDA(cudaMalloc(&d_out, sizeof out));
  CUDA(cudaMalloc(&d_table, sizeof table));
  // The first shift lands inside the first slice, which nothing has written. None may land exactly on
  // another slice's start.
  const long distance = slices[3] - slices[0];
  for (const long first : {distance - 5, 1L, long{n}, 1L << 16, -(1L << 17), 1L << 28}) {
    CUDA(cudaMemset(slices[3], 0, sizeof out));
    fill<<<1, n>>>(slices[3] - first, first);
    copy<<<1, n>>>(slices[3] - first, d_out, first);
    CUDA(cudaMemcpy(out, d_out, sizeof out, cudaMemcpyDeviceToHost));
    for (int i = 0; i < n; ++i) MUST(out[i] == i);
  }

  const long step = slices[1] - slices[0] - 7;
  for (int i = 0; i < 4; ++i) {
    fill<<<1, n>>>(slices[i], 0);
    table.rows[i] = slices[i] - i * step;
  }
  CUDA(cudaMemcpy(d_table, &table, sizeof table, cudaMemcpyHostToDevice));
  increment<<<4, n>>>(d_table, step);
  for (int* slice : slices) {
    CUDA(cudaMemcpy(out, slice, sizeof out, cudaMemcpyDeviceToHost));
    for (int i = 0; i < n; ++i) MUST(out[i] == i + 1);
    CUDA(cudaFree(slice));
  }
  CUDA(cudaFree(d_out));
  CUDA(cudaFree(d_table));
  puts("ok");
}
