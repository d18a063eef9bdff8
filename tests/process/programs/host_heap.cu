// Uses of the C library's heap beside CUDA. The first argument picks one.
#include <dlfcn.h>
#include <malloc.h>
#include <pthread.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <string>

__managed__ int managed_variable;

// Counts the locks that this thread takes, the checker's included.
static thread_local int locks;
extern "C" int pthread_mutex_lock(pthread_mutex_t* mutex) noexcept {
  ++locks;
  return reinterpret_cast<int (*)(pthread_mutex_t*)>(dlsym(RTLD_NEXT, __func__))(mutex);
}

int main(int, char** argv) {
  const std::string use = argv[1];
  const size_t page = getpagesize();
  void* device;
  cudaMalloc(&device, 2 * page);
  if (use == "count_locks") {
    void* registered = aligned_alloc(page, page);
    void* beside = malloc(page);
    cudaHostRegister(registered, page, cudaHostRegisterDefault);
    printf("CUDA calls take %s\n", locks > 0 ? "locks" : "none");
    locks = 0;
    for (int round = 0; round < 100; ++round) free(realloc(aligned_alloc(page, page), page / 2));
    printf("free takes %d locks\n", locks);
    cudaHostUnregister(registered);
    free(registered);
    free(beside);
  } else if (use == "free_device_memory") {
    free(device);
    return 0;
  } else if (use == "free_managed_variable") {
    free(&managed_variable);
  } else {
    // Uploads a block of 100 bytes, and as many more as the second argument says.
    void* block = use == "memalign" ? memalign(64, 100)
                  : use == "valloc" ? valloc(100)
                                    : pvalloc(100);
    const size_t size = use == "pvalloc" ? page : 100;
    memset(block, 1, size);
    cudaMemcpy(device, block, size + atoi(argv[2]), cudaMemcpyHostToDevice);
    free(block);
  }
  cudaFree(device);
}
