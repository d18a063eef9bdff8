// The worst case for the shadows: kernels write, then update, every word of one fresh buffer.
// The program has no host memory to speak of. Usage: cpu_memory MEGABYTES
#include <sys/resource.h>

#include <chrono>
#include <cstdio>
#include <cstdlib>

// The engine cannot foresee this index, and so cannot prove that it needs no race shadow.
__device__ size_t first = 0;
__device__ int& Own(int* data) { return data[first + blockIdx.x * size_t{256} + threadIdx.x]; }

__global__ void Fill(int* data) { Own(data) = threadIdx.x; }
__global__ void Double(int* data) { Own(data) *= 2; }

template <typename Work>
static double Seconds(Work work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  cudaDeviceSynchronize();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

int main(int argc, char** argv) {
  const size_t megabytes = argc > 1 ? std::atoi(argv[1]) : 100, blocks = megabytes * 1024;
  int *data, last = 0;
  if (cudaMalloc(&data, megabytes << 20) != cudaSuccess) return 1;
  const double seconds = Seconds([&] {
    Fill<<<blocks, 256>>>(data);
    Double<<<blocks, 256>>>(data);
  });
  cudaMemcpy(&last, data + blocks * 256 - 1, sizeof last, cudaMemcpyDeviceToHost);
  const int launches = 10000;
  const double tiny = Seconds([&] {
    for (int i = 0; i < launches; i++) Fill<<<1, 32>>>(data);
  });
  cudaFree(data);
  rusage usage;
  getrusage(RUSAGE_SELF, &usage);
  const double peak = usage.ru_maxrss / 1024.0;
  printf("touched %zu MB: peak %.0f MB (%.2f times), %.2f s; a tiny launch %.1f us\n", megabytes,
         peak, peak / megabytes, seconds, 1e6 * tiny / launches);
  return last == 510 ? 0 : 1;
}
