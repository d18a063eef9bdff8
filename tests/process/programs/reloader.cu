// Loads two libraries, one after the other, and has them leak 100 and 200 bytes.
#include <dlfcn.h>

#include <cstdio>

int main(int, char** argv) {
  cudaFree(nullptr);
  void* leak[2];
  for (int turn = 0; turn < 2; ++turn) {
    void* library = dlopen(argv[1 + turn], RTLD_NOW);
    leak[turn] = dlsym(library, "Leak");
    reinterpret_cast<int (*)(int)>(leak[turn])(100 * (1 + turn));
    dlclose(library);
  }
  if (leak[0] == leak[1]) puts("both were at one address");
}
