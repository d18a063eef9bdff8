// A host function needs one of the checker's threads. With an argument there are none to be had.
#include <pthread.h>

#include <cstdio>

int main(int argc, char**) {
  cudaFree(nullptr);
  pthread_attr_t impossible;
  pthread_attr_init(&impossible);
  pthread_attr_setstacksize(&impossible, size_t{1} << 60);
  if (argc > 1) pthread_setattr_default_np(&impossible);
  cudaLaunchHostFunc(
      nullptr, [](void*) { puts("called back"); }, nullptr);
  return cudaDeviceSynchronize();
}
