// The fake GPU's counts follow what the program itself loads and registers.
// devices: fake-gpu
// options: instrument=0:quarantine_mb=0
// summary: unchecked launches
// plugins: parts/filler.cu
#include <sys/mman.h>

#include "parts/fake_gpu.h"

int main(int, char** plugins) {
  int* values;
  CUDA(cudaMalloc(&values, 1024));
  MUST(FakeGpuCount("device bytes") >= 1024 && FakeGpuCount("modules") == 0);
  void* plugin = dlopen(plugins[1], RTLD_NOW);
  reinterpret_cast<void (*)(int*, int)>(dlsym(plugin, "Fill"))(values, 32);
  MUST(FakeGpuCount("modules") == 1);
  dlclose(plugin);
  CUDA(cudaFree(values));
  MUST(FakeGpuCount("device bytes") == 0 && FakeGpuCount("modules") == 0);

  const size_t size = 1 << 20;
  void* pages = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  CUDA(cudaHostRegister(pages, size, 0));
  MUST(FakeGpuCount("registered bytes") == size);
  CUDA(cudaHostUnregister(pages));
  MUST(FakeGpuCount("registered bytes") == 0 && FakeGpuCount("once registered bytes") == size);
  munmap(pages, size);
  MUST(FakeGpuCount("once registered bytes") == 0);
  puts("ok");
}
