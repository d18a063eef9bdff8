// What the checker loads and maps for a context or a plugin goes with it.
// devices: fake-gpu
// plugins: parts/filler.cu
#include "parts/fake_gpu.h"

int main(int, char** plugins) {
  for (int round = 0; round < 3; ++round) {
    int* values;
    CUDA(cudaMalloc(&values, 1024));
    void* plugin = dlopen(plugins[1], RTLD_NOW);
    reinterpret_cast<void (*)(int*, int)>(dlsym(plugin, "Fill"))(values, 32);
    MUST(FakeGpuCount("modules") == 2 && FakeGpuCount("once registered bytes") > 0);
    dlclose(plugin);
    MUST(FakeGpuCount("modules") == 0);
    CUDA(cudaFree(values));
    CUDA(cudaDeviceReset());
    MUST(FakeGpuCount("once registered bytes") == 0);
  }
  puts("ok");
}
