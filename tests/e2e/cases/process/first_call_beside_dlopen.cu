// One thread makes the first CUDA call while another is inside dlopen, about to make its own.
// plugins: with/calling_constructor.cu
#include <dlfcn.h>
#include <unistd.h>

#include <string>
#include <thread>

#include "../gpu/parts/must.h"

int main(int, char** plugins) {
  int ready[2];
  char byte;
  MUST(pipe(ready) == 0);
  setenv("READY_PIPE", std::to_string(ready[1]).c_str(), 1);
  std::thread loader([&] { MUST(dlopen(plugins[1], RTLD_NOW) != nullptr); });
  MUST(read(ready[0], &byte, 1) == 1);
  CUDA(cudaFree(nullptr));
  loader.join();
  puts("ok");
}
