// Times calls while a given number of allocations are live.
// Usage: many_allocations LIVE CALLS [faulty]. Prints nanoseconds per call and the peak memory.
#include <sys/resource.h>

#include <cstdio>
#include <cstdlib>
#include <ctime>
#include <vector>

int main(int argc, char** argv) {
  if (argc < 3) return 2;
  const size_t live = std::strtoull(argv[1], nullptr, 10),
               calls = std::strtoull(argv[2], nullptr, 10);
  const size_t size = argc > 3 ? 257 : 4;
  std::vector<void*> buffers(live);
  for (void*& buffer : buffers) cudaMalloc(&buffer, 256);

  char data[257] = {};
  const std::clock_t start = std::clock();
  for (size_t call = 0; call < calls; call += 4) {
    void*& buffer = buffers[call / 4 * 7919 % live];
    cudaFree(buffer);
    cudaMalloc(&buffer, 256);
    cudaMemcpy(buffer, data, size, cudaMemcpyHostToDevice);
    cudaMemcpy(data, buffer, size, cudaMemcpyDeviceToHost);
  }
  const double seconds = static_cast<double>(std::clock() - start) / CLOCKS_PER_SEC;
  for (void* buffer : buffers) cudaFree(buffer);

  rusage usage;
  getrusage(RUSAGE_SELF, &usage);
  std::printf("nanoseconds=%.0f megabytes=%ld\n", seconds / calls * 1e9, usage.ru_maxrss / 1024);
}
