// Times launches whose arguments are scattered over 20,000 live allocations, and shows how much
// device memory is in use.
#include <chrono>
#include <cstdio>
#include <vector>

__global__ void addOne(const int* a, const int* b, int* sum) { *sum = *a + *b + 1; }

int main() {
  constexpr int kCount = 20000;
  std::vector<int*> live(kCount);
  for (int*& pointer : live) {
    cudaMalloc(&pointer, 256);
    cudaMemset(pointer, 0, 256);
  }
  addOne<<<1, 1>>>(live[0], live[1], live[2]);
  cudaDeviceSynchronize();

  const auto start = std::chrono::steady_clock::now();
  for (int i = 0; i < kCount; ++i) {
    addOne<<<1, 1>>>(live[i * 7919 % kCount], live[i * 613 % kCount], live[i]);
  }
  const bool good = cudaDeviceSynchronize() == cudaSuccess;
  const std::chrono::duration<double> time = std::chrono::steady_clock::now() - start;
  printf("launch_seconds=%.6f\n", time.count());

  size_t available = 0, total = 0;
  cudaMemGetInfo(&available, &total);
  printf("device_megabytes=%zu\n", (total - available) >> 20);
  for (int* pointer : live) cudaFree(pointer);
  puts(good ? "ok" : "a launch failed");
  return good ? 0 : 1;
}
