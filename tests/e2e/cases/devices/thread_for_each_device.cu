// Threads that each drive a GPU use the same symbols at the same time, and reach different copies.
// cards: 4
#include <thread>
#include <vector>

#include "../gpu/parts/must.h"

__constant__ int step;
__device__ int total;

__global__ void add() { total += step; }

void Drive(int device) {
  constexpr int kRounds = 50;
  CUDA(cudaSetDevice(device));
  for (int round = 0; round < kRounds; ++round) {
    CUDA(cudaMemcpyToSymbolAsync(step, &device, sizeof device));
    add<<<1, 1>>>();
  }
  int result;
  CUDA(cudaMemcpyFromSymbol(&result, total, sizeof result));
  MUST(result == kRounds * device);
}

int main() {
  int count;
  CUDA(cudaGetDeviceCount(&count));
  MUST(count == 4);
  std::vector<std::thread> threads;
  for (int device = 0; device < count; ++device) threads.emplace_back(Drive, device);
  for (std::thread& thread : threads) thread.join();
  puts("ok");
}
