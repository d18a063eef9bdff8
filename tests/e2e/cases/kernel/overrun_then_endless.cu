// A fault is on record although its kernel never ends.
// devices: cpu
// status: 137
// summary: none
#include <sys/stat.h>
#include <unistd.h>

#include <csignal>
#include <thread>

__global__ void Count(unsigned* counts) {
  counts[threadIdx.x + 1] = 0;  // expect: out-of-bounds
  for (;;) atomicAdd(counts, 1);
}

static off_t ReportedBytes() {
  struct stat report;
  fstat(STDERR_FILENO, &report);
  return report.st_size;
}

int main() {
  unsigned* counts;
  cudaMalloc(&counts, 32 * sizeof *counts);
  std::thread([before = ReportedBytes()] {
    for (int tenths = 0; tenths < 300 && ReportedBytes() < before + 300; tenths++) usleep(100000);
    raise(SIGKILL);
  }).detach();
  Count<<<1, 32>>>(counts);
  cudaDeviceSynchronize();
}
