// Correct: eight threads share the pages of one managed array, each in its own default stream.
// nvcc: --default-stream per-thread
#include <cassert>
#include <cstdio>
#include <thread>
#include <vector>

__global__ void add(int* v, const int* amount) { v[threadIdx.x] += *amount; }

int main() {
  const int threads = 8, each = 32, rounds = 100;
  int* all;
  cudaMallocManaged(&all, threads * each * sizeof(int));
  std::vector<std::thread> workers;
  for (int t = 0; t < threads; t++) {
    workers.emplace_back([=] {
      int* own = all + t * each;
      for (int round = 0; round < rounds; round++) {
        int* amount;
        for (int i = 0; i < each; i++) own[i] = round;
        cudaMallocAsync(&amount, sizeof(int), 0);
        cudaMemcpyAsync(amount, &t, sizeof(int), cudaMemcpyHostToDevice);
        add<<<1, each>>>(own, amount);
        cudaFreeAsync(amount, 0);
        cudaStreamSynchronize(0);
        assert(own[each - 1] == round + t);
      }
      assert(cudaGetLastError() == cudaSuccess);
    });
  }
  for (std::thread& worker : workers) worker.join();
  cudaFree(all);
  puts("ok");
}
