#include <cuda_runtime_api.h>
void clear(void *d, size_t size) { cudaMemsetAsync(d, 0, size); } // expect: out-of-bounds
