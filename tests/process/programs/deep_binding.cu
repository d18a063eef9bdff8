// A library that is loaded with RTLD_DEEPBIND grows a block with the C library's own realloc.
#include <dlfcn.h>

#include <cstdio>
#include <cstdlib>
#include <cstring>

int main(int, char** argv) {
  void* device;
  cudaMalloc(&device, 104);
  void* library = dlopen(argv[1], RTLD_NOW | RTLD_DEEPBIND);
  auto* grow = reinterpret_cast<void* (*)(void*, size_t)>(dlsym(library, "Grow"));
  char *block = static_cast<char*>(grow(malloc(100), 104)), back[104] = {};
  memset(block, 7, 104);
  cudaMemcpy(device, block, 104, cudaMemcpyHostToDevice);
  cudaMemcpy(back, device, 104, cudaMemcpyDeviceToHost);
  printf("the last byte is %d\n", back[103]);
  free(block);
  cudaFree(device);
}
