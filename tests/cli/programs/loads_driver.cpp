// Reaches the driver API without linking to it, as libcu++'s streams do from CUDA 13.2 on.
#include <dlfcn.h>

int main() {
  using GetProcAddress = int(const char*, void**, int, unsigned long, int*);
  void* symbol = dlsym(dlopen("libcuda.so.1", RTLD_NOW), "cuGetProcAddress_v2");
  void* init = nullptr;
  int found = 0;
  return reinterpret_cast<GetProcAddress*>(symbol)("cuInit", &init, 12000, 0, &found);
}
