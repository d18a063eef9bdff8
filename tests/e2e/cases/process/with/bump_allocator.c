#include <cuda_runtime_api.h>
#include <errno.h>
#include <string.h>
static _Alignas(4096) char arena[1 << 30];
static size_t used;
void *aligned_alloc(size_t alignment, size_t size) {
    size_t room = size + alignment + 16, at = __atomic_fetch_add(&used, room, __ATOMIC_RELAXED);
    if (at + room > sizeof arena) return NULL;
    char *block = arena + (at + 16 + alignment - 1) / alignment * alignment;
    memcpy(block - sizeof size, &size, sizeof size);
    return block;
}
int posix_memalign(void **block, size_t alignment, size_t size) { return (*block = aligned_alloc(alignment, size)) ? 0 : ENOMEM; }
void *malloc(size_t size) { return aligned_alloc(16, size); }
void *calloc(size_t count, size_t size) { return aligned_alloc(16, count * size); }
void free(void *block) { (void)block; }
void *realloc(void *block, size_t size) {
    size_t old = block ? ((size_t *)block)[-1] : 0;
    void *moved = aligned_alloc(16, size);
    return moved && old ? memcpy(moved, block, old < size ? old : size) : moved;
}
void *device_bytes(size_t size) {
    void *d = NULL;
    cudaMalloc(&d, size);
    return d;
}
