// Correct: the items past the end stay unwritten. CUB adds them to a sum and takes them off again.
#include <cstdio>
#include <cub/block/block_load.cuh>
#include <cub/block/block_scan.cuh>
#include <cub/block/block_store.cuh>

constexpr int kThreads = 64, kItems = 4, kCount = 150;

template <cub::BlockScanAlgorithm kAlgorithm>
__global__ void Scan(int* data, int count) {
  using BlockScan = cub::BlockScan<int, kThreads, kAlgorithm>;
  __shared__ typename BlockScan::TempStorage storage;
  int items[kItems];
  cub::LoadDirectBlocked(threadIdx.x, data, items, count);
  BlockScan(storage).ExclusiveSum(items, items);
  cub::StoreDirectBlocked(threadIdx.x, data, items, count);
}

int main() {
  int values[kCount], *data;
  for (int& value : values) value = 1;
  cudaMalloc(&data, sizeof values);
  cudaMemcpy(data, values, sizeof values, cudaMemcpyHostToDevice);
  Scan<cub::BLOCK_SCAN_RAKING><<<1, kThreads>>>(data, kCount);
  Scan<cub::BLOCK_SCAN_WARP_SCANS><<<1, kThreads>>>(data, kCount);
  cudaMemcpy(values, data, sizeof values, cudaMemcpyDeviceToHost);
  cudaFree(data);
  puts(values[kCount - 1] == (kCount - 1) * (kCount - 2) / 2 ? "ok" : "wrong");
}
