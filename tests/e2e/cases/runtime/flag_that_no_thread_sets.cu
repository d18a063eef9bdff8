// One thread waits for a kernel, and the main thread for that one. The third, which should release the
// kernel, sets the wrong flag and ends.
// devices: cpu
// not on the fake GPU: it runs one kernel at a time
#include <chrono>
#include <thread>

#include "../gpu/parts/must.h"

__global__ void serve(volatile int* flags) {
  while (flags[0] == 0) continue;  // expect: deadlock
}

int main() {
  int* flags;
  CUDA(cudaMallocHost(&flags, 2 * sizeof(int)));
  flags[0] = flags[1] = 0;
  serve<<<4, 64>>>(flags);
  std::thread waiter([] { cudaDeviceSynchronize(); });
  std::thread([flags = static_cast<volatile int*>(flags)] {
    std::this_thread::sleep_for(std::chrono::milliseconds(200));
#ifdef FIXED
    flags[0] = 1;
#else
    flags[1] = 1;
#endif
  }).join();
  waiter.join();
  if (cudaFreeHost(flags) == cudaSuccess) puts("ok");
}
