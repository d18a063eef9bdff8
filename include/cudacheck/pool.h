/* Marks for allocators that hand out pieces of one large CUDA allocation.
 *
 * cudacheck then treats each piece as an object of its own, and finds overruns into a neighbour
 * and uses of a piece that was given back. The header needs no linking, works from C and C++ host
 * code, and does nothing unless the program runs under cudacheck.
 */
#ifndef CUDACHECK_POOL_H_
#define CUDACHECK_POOL_H_

#include <dlfcn.h>
#include <stddef.h>

typedef void (*cudacheck_pool_hook)(const void* block, size_t size);

/* Looks the checker's function up once. Racing threads store the same value. */
static inline void cudacheck_pool_call(void** cache, const char* name, const void* block,
                                       size_t size) {
  union {
    void* address;
    cudacheck_pool_hook hook;
  } found;
  found.address = __atomic_load_n(cache, __ATOMIC_RELAXED);
  if (!found.address) {
    /* A null handle is RTLD_DEFAULT, which strict C modes do not define. */
    found.address = dlsym(0, name); /* NOLINT(modernize-use-nullptr) */
    if (!found.address) found.address = cache;
    __atomic_store_n(cache, found.address, __ATOMIC_RELAXED);
  }
  if (found.address != cache) found.hook(block, size);
}

/* Call it when the pool hands out `size` bytes at `block`. Marks that it overlaps are dropped. */
static inline void cudacheck_pool_alloc(const void* block, size_t size) {
  static void* cache;
  cudacheck_pool_call(&cache, "cudacheck_on_pool_alloc", block, size);
}

/* Call it when the pool takes `block` back. Freeing the whole pool needs no such call. */
static inline void cudacheck_pool_free(const void* block) {
  static void* cache;
  cudacheck_pool_call(&cache, "cudacheck_on_pool_free", block, 0);
}

#endif /* CUDACHECK_POOL_H_ */
